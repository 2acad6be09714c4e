"""Keeps volumes ready to search, in memory and in a disposable file beside the library."""

import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from core.errors import NotFoundError
from core.retrieval import mapped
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
# OCR changes a document's text every few seconds. If its structure takes longer than this to
# read, it is kept for `RESTS` times as long, so that searches do not spend their time on that.
QUICK_SECONDS, RESTS = 0.5, 10


@dataclass(frozen=True)
class _Held:
    """`loaded` is for these vectors and this text, or for any later text until `expires`."""

    index: str | None
    text_version: int
    loaded: Loaded
    expires: float = 0
    file_bytes: int = 0

    def serves(self, volume: Volume) -> bool:
        same_text = self.text_version == volume.text_version
        return self.index == volume.index and (same_text or time.monotonic() < self.expires)


class VolumeCache:
    """Thread-safe. Holds one version of each document, and no file open."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._held: dict[str, _Held] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._overviews = lru_cache(OVERVIEWS)(Overview)

    def get(self, volume: Volume) -> Loaded:
        held = self._held.get(volume.key)
        if held is None or not held.serves(volume):
            with self._locks[volume.key]:
                held = self._held.get(volume.key)
                if held is None or not held.serves(volume):
                    held = self._held[volume.key] = self._load(volume, held)
                    self._overviews.cache_clear()  # They keep old files mapped, and GPU memory.
        return held.loaded

    def overview(self, volumes: Sequence[Volume]) -> Overview:
        return self._overviews(tuple(volumes), tuple(map(self.get, volumes)))

    def forget(self, key: str) -> None:
        with self._locks[key]:
            if self._held.pop(key, None):
                self._overviews.cache_clear()

    def _load(self, volume: Volume, held: _Held | None) -> _Held:
        path, started = cache_file(self._shelf, volume), time.monotonic()
        with suppress(OSError, ValueError):  # Missing or damaged: it is only a cache.
            return self._read(volume, path)
        structure = self._structure(volume, held)
        if volume.index is None:
            seconds = time.monotonic() - started
            expires = time.monotonic() + RESTS * seconds if seconds > QUICK_SECONDS else 0
            return _Held(None, volume.text_version, Loaded(structure, None), expires)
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
        return read_structure(lambda: self._shelf.pages(volume), self._shelf.outline(volume))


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
