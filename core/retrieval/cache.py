"""Keeps volumes ready to search, in memory and in a disposable file beside the library."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from core.errors import NotFoundError
from core.retrieval import mapped
from core.retrieval.excerpts import Excerpts
from core.retrieval.loaded import Loaded, lay_out
from core.retrieval.overview import Overview
from core.retrieval.shelf import Shelf, Volume
from core.retrieval.structure.reading import Structure, read_structure

# Raise this when a structure rule or the layout of `Loaded` changes: old files are then rebuilt.
VERSION = 12
# About 13,000 pages. Further files are mapped, so that only their parts in use take up memory.
# Not all are, as a mapped file keeps its room on the disk, and on Windows cannot be deleted.
COPIED_BYTES = 512 << 20
# The library, the part of it that has no vectors yet, and a few choices of documents.
OVERVIEWS = 8
# Those of the last few searches, whose heatmaps are likely to be asked for next.
EXCERPTS = 32


@dataclass(frozen=True)
class _Held:
    """`loaded` is for these vectors and this text."""

    index: str | None
    text_version: int
    loaded: Loaded
    file_bytes: int = 0

    def serves(self, volume: Volume) -> bool:
        return (self.index, self.text_version) == (volume.index, volume.text_version)


class VolumeCache:
    """Thread-safe. Holds one version of each document, and no file open."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._held: dict[str, _Held] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._overviews = lru_cache(OVERVIEWS)(Overview)
        self._excerpts = lru_cache(EXCERPTS)(self._excerpt)

    def holds(self, volume: Volume) -> bool:
        held = self._held.get(volume.key)
        return held is not None and held.serves(volume)

    def get(self, volume: Volume) -> Loaded:
        held = self._held.get(volume.key)
        if held is None or not held.serves(volume):
            with self._locks[volume.key]:
                held = self._held.get(volume.key)
                if held is None or not held.serves(volume):
                    held = self._held[volume.key] = self._load(volume, held)
                    self._overviews.cache_clear()  # They keep old files mapped, and GPU memory.
        return held.loaded

    def hold(self, volume: Volume, structure: Structure) -> None:
        """Keep the structure of a volume without vectors, which has been read elsewhere."""
        with self._locks[volume.key]:
            self._held[volume.key] = _Held(None, volume.text_version, Loaded(structure, None))

    def overview(self, volumes: Sequence[Volume], excerpts: Excerpts | None = None) -> Overview:
        """Of these volumes whole, and of excerpts from others."""
        loaded = {volume: self.get(volume) for volume in volumes}
        loaded |= {each: self._excerpts(each, pages) for each, pages in (excerpts or {}).items()}
        return self._overviews(tuple(loaded), tuple(loaded.values()))

    def forget(self, key: str) -> None:
        with self._locks[key]:
            self._held.pop(key, None)
            self._excerpts.cache_clear()
            self._overviews.cache_clear()

    def _load(self, volume: Volume, held: _Held | None) -> _Held:
        path = cache_file(self._shelf, volume)
        with suppress(OSError, ValueError):  # Missing or damaged: it is only a cache.
            return self._read(volume, path)
        structure = self._structure(volume, held)
        if volume.index is None:
            return _Held(None, volume.text_version, Loaded(structure, None))
        loaded = Loaded(structure, lay_out(self._shelf.vectors(volume), structure))
        with suppress(OSError):  # A full disk must not stop searching.
            save(loaded, path)
        try:
            self._shelf.outline(volume)
        except NotFoundError:
            path.unlink(missing_ok=True)  # Removed meanwhile, and the file holds its headings.
            raise
        with suppress(OSError):
            return self._read(volume, path)
        return _Held(volume.index, volume.text_version, loaded)

    def _read(self, volume: Volume, path: Path) -> _Held:
        size = path.stat().st_size
        copy = size + sum(held.file_bytes for held in list(self._held.values())) <= COPIED_BYTES
        loaded = mapped.read(Loaded, path, copy)
        return _Held(volume.index, volume.text_version, loaded, file_bytes=size)

    def _structure(self, volume: Volume, held: _Held | None) -> Structure:
        """One read for keywords serves for the vectors too, unless the text has changed."""
        if held and held.index is None and held.text_version == volume.text_version:
            return held.loaded.structure
        return self._read_structure(volume)

    def _excerpt(self, volume: Volume, numbers: Sequence[int]) -> Loaded:
        return Loaded(self._read_structure(volume, numbers), None)

    def _read_structure(self, volume: Volume, numbers: Sequence[int] | None = None) -> Structure:
        pages = partial(self._shelf.pages, volume, numbers)
        return read_structure(pages, self._shelf.outline(volume), volume.pages)


def cache_file(shelf: Shelf, volume: Volume) -> Path:
    return shelf.cache_folder(volume) / f"search-{VERSION}-{volume.index}-{volume.text_version}.bin"


def save(loaded: Loaded, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        mapped.write(loaded, draft)
        for outdated in path.parent.glob("search-*"):
            with suppress(OSError):  # On Windows, while any process has it mapped.
                outdated.unlink()
        draft.replace(path)
