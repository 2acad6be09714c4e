"""Keeps volumes loaded, in memory and in a disposable file beside the library."""

import json
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_type_hints
from zipfile import BadZipFile

import numpy as np

from core.errors import NotFoundError
from core.retrieval.loaded import Loaded, lay_out
from core.retrieval.shelf import Shelf, Volume
from core.retrieval.structure.reading import read_structure

# Raise this when a structure rule or the layout of `Loaded` changes: old files are then rebuilt.
VERSION = 9


class VolumeCache:
    """Thread-safe. Holds one version of each document, and no file open."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._held: dict[str, tuple[str, Loaded]] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def get(self, volume: Volume) -> Loaded:
        name = f"search-{VERSION}-{volume.index}-{volume.text_version}.npz"
        with self._locks[volume.key]:
            held = self._held.get(volume.key)
            if held is None or held[0] != name:
                held = self._held[volume.key] = name, self._load(volume, name)
            return held[1]

    def forget(self, key: str) -> None:
        with self._locks[key]:
            self._held.pop(key, None)

    def _load(self, volume: Volume, name: str) -> Loaded:
        path = self._shelf.cache_folder(volume) / name
        try:
            with np.load(path) as arrays:
                return _from_arrays(Loaded, arrays, "")
        except (OSError, BadZipFile, EOFError):
            pass  # Missing or cut short: it is only a cache.
        structure = read_structure(lambda: self._shelf.pages(volume), self._shelf.outline(volume))
        if volume.index is None:
            return Loaded(structure, None)
        loaded = Loaded(structure, lay_out(self._shelf.vectors(volume), structure))
        with suppress(OSError):  # A full disk must not stop searching.
            _save(loaded, path)
        try:
            self._shelf.outline(volume)
        except NotFoundError:
            path.unlink(missing_ok=True)  # Removed meanwhile, and the file holds its headings.
            raise
        return loaded


def _save(loaded: Loaded, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        np.savez(draft, **dict(_to_arrays(loaded, "")))
        for outdated in path.parent.glob("search-*.npz"):
            outdated.unlink()
        draft.replace(path)


def _to_arrays(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Nested dataclasses as named arrays. Not a pickle: a library may come from someone else."""
    if is_dataclass(value):
        for field in fields(value):
            yield from _to_arrays(getattr(value, field.name), f"{name}.{field.name}")
    else:
        yield name, value if isinstance(value, np.ndarray) else np.bytes_(json.dumps(value))


def _from_arrays(kind: Any, arrays: Mapping[str, Any], name: str) -> Any:
    if name in arrays:
        value = arrays[name]
        return value if value.ndim else json.loads(value.item())
    kind = next(iter(get_args(kind)), kind)  # X, of `X | None`
    hints = get_type_hints(kind).items()
    return kind(**{field: _from_arrays(hint, arrays, f"{name}.{field}") for field, hint in hints})
