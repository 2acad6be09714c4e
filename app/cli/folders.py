"""Finding the documents under folders, and telling what has changed since they were last added."""

import hashlib
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from core.library import DocumentStatus, Library

# Pictures count only when named: a folder of manuals is often full of icons and photos.
_FOLDER_SUFFIXES = (".pdf", ".epub")


@dataclass(frozen=True)
class Given:
    """A file to add. One that was found in a folder has a `place` and a `stamp`.

    Attributes:
        place: stands for its path, which a library does not keep.
        stamp: changes whenever the file does. It is taken before the file is read.
    """

    path: Path
    place: str | None = None
    stamp: str = ""


def gather(paths: Sequence[Path], shared: bool) -> Iterator[Given]:
    """A folder that holds no document is passed on as it is, to be refused.

    In a `shared` library, one path on two machines is two places.
    """
    machine = socket.gethostname() if shared else ""
    for path in map(Path.expanduser, paths):
        found = sorted(filter(_is_document, path.rglob("*"))) if path.is_dir() else []
        if not found:
            yield Given(path)
        for each in found:
            whole = os.fsencode(f"{machine}:{each.parent.resolve() / each.name}")
            yield Given(each, hashlib.sha256(whole).hexdigest(), _stamp(each))


class Changes:
    """One command's files, set against what their places held before it."""

    def __init__(self, library: "Library") -> None:
        self.known = {each.key: each for each in library.documents()}
        self._library = library
        self._before = library.origins()
        self._seen: set[str] = set()
        self._changed: dict[str, tuple[Given, str]] = {}

    def untouched(self, given: Given) -> "DocumentStatus | None":
        """The indexed document that this file is, if that is plain without reading it."""
        origin = self._before.get(given.place or "")
        document = self.known.get(origin.key) if origin and origin.stamp == given.stamp else None
        return document if document and document.status == "ready" else None

    def note(self, given: Given, key: str) -> bool:
        """Remember what a file holds now. True if its place held the same before."""
        self._seen.add(key)
        if given.place is None:
            return False
        origin = self._before.get(given.place)
        if origin and origin.key != key:
            self._changed[given.place] = given, key
        elif not (origin and origin.stamp == given.stamp):
            self._library.set_origin(key, given.place, given.stamp)
        return bool(origin and origin.key == key)

    def succeed(self) -> set[Path]:
        """Have each edited file take the place of its earlier version, and give their paths.

        That waits until every file is seen, since content that has only moved must stay.
        """
        held = {origin.key for origin in self._before.values()}
        kept = self._seen | {o.key for at, o in self._before.items() if at not in self._changed}
        succeeding = set()
        for place, (given, key) in self._changed.items():
            old = self.known.get(self._before[place].key)
            if old and old.key not in kept and key not in held:
                self._library.add(given.path, name=old.replaces or old.doc, replace=True)
                kept.add(old.key)
                held.add(key)
                succeeding.add(given.path)
            self._library.set_origin(key, place, given.stamp)
        return succeeding


def _is_document(path: Path) -> bool:
    # macOS leaves "._manual.pdf" beside "manual.pdf" on other systems' disks.
    named = path.suffix.lower() in _FOLDER_SUFFIXES and not path.name.startswith("._")
    return named and not path.is_dir()


def _stamp(path: Path) -> str:
    with suppress(OSError):  # Adding it tells why it cannot be read.
        status = path.stat()
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return ""
