"""Where everything beside the catalog lies. No path is ever stored, so a library can move.

files/KEY.pdf         the library's copy of each document
vectors/INDEX.lance   one table for each document and generation
cache/INDEX/          derived, and safe to delete
incoming/PID-*/       files that a process is still checking
"""

import errno
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from upath import UPath

    from storage.vectors import VectorTable

# On this machine's disk, or in a bucket.
Place: TypeAlias = "Path | UPath"

# Work stops this short of a full disk, so that the catalog can still record why it stopped.
_RESERVE_BYTES = 8 << 20
# SQLite needs a little room even to read.
_OPENING_BYTES = 256 << 10
# Only names of our own making are ever deleted, whatever else shares the folder.
_OURS = {
    "files": re.compile(r"[0-9a-f]{64}\.pdf"),
    "vectors": re.compile(r"[0-9a-f]{32}\.lance"),
    "cache": re.compile(r"[0-9a-f]{32}|[0-9a-f]{64}"),
    "incoming": re.compile(r"\d+-cmdr\w+"),
}


class Files:
    """A library's files, all in one folder.

    Attributes:
        folder: on this machine.
        home: where `files` and `vectors` lie.
        failures: what its methods raise.
    """

    failures: tuple[type[Exception], ...] = (OSError,)

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home: Place = folder

    def check(self) -> None:
        """Fail if `home` cannot be used."""
        self.folder.stat()

    def kept(self, key: str) -> Place:
        return self.home / "files" / f"{key}.pdf"

    def pdf(self, key: str) -> Path:
        """What `kept` holds, on this machine's disk."""
        return self.folder / "files" / f"{key}.pdf"

    def table(self, index: str) -> "VectorTable":
        from storage.vectors import VectorTable  # LanceDB takes a second to import.

        return VectorTable(self.home / "vectors" / f"{index}.lance")

    def cache(self, key: str, index: str | None) -> Path:
        return self.folder / "cache" / (index or key)

    def holds_documents(self) -> bool:
        return any(listed(self.home, "files"))

    def incoming(self) -> TemporaryDirectory[str]:
        """A scratch folder on the library's own disk, from which keeping a file is a rename."""
        for name in _OURS:
            (self.folder / name).mkdir(mode=0o700, exist_ok=True)
        return TemporaryDirectory(prefix=f"{os.getpid()}-cmdr", dir=self.folder / "incoming")

    @contextmanager
    def arriving(self, checked: Path, key: str) -> Iterator[Callable[[], object]]:
        """Do what is slow about keeping an incoming file, and give the step that is left."""
        flush(checked)
        yield partial(checked.replace, self.pdf(key))

    def strays(self, needed: Collection[str], is_running: Callable[[int], bool]) -> set[Place]:
        """On this disk: what is named by no needed key or index, nor in a running process's use."""
        abandoned = {
            path
            for path in listed(self.folder, "incoming")
            if not is_running(int(path.name.split("-")[0]))
        }
        return abandoned | unneeded(self.folder, ("vectors", "cache", "files"), needed)

    def distant_strays(self, needed: Collection[str]) -> set[Place]:
        """The same, of what is not on this disk."""
        return set()

    def require_room(self, size: int = 0) -> None:
        if self._free() < size + _RESERVE_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")

    def make_room(self, size: int = _OPENING_BYTES) -> None:
        """Give up caches until `size` bytes are free, so that a full disk locks nobody out."""
        caches = listed(self.folder, "cache")
        while self._free() < size and (path := next(caches, None)):
            with suppress(OSError):
                delete(path)

    def _free(self) -> int:
        return shutil.disk_usage(self.folder).free


def make_private(folder: Path, harmless: Collection[str] = ()) -> None:
    """Make the folder, for its owner alone. One that holds more than these names is left as is."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if all(path.name in harmless for path in folder.iterdir()):
        folder.chmod(0o700)


def listed(root: Place, name: str) -> Iterator[Place]:
    with suppress(FileNotFoundError, NotADirectoryError):  # A bucket has no empty folders.
        yield from (path for path in (root / name).iterdir() if _OURS[name].fullmatch(path.name))


def unneeded(root: Place, names: Collection[str], needed: Collection[str]) -> set[Place]:
    return {path for name in names for path in listed(root, name) if path.stem not in needed}


def delete(path: Place) -> None:
    """A file, or a folder with all that it holds."""
    import fsspec

    system = fsspec.filesystem("file") if isinstance(path, Path) else path.fs
    with suppress(FileNotFoundError):
        system.rm(str(path), recursive=True)


def content_hash(path: Place) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def flush(path: Place) -> None:
    """Put a file, or a folder's files, on the disk before the catalog vouches for them."""
    if isinstance(path, Path):  # A bucket answers only once it has them.
        for each in filter(Path.is_file, [path, *path.rglob("*")]):
            with each.open("rb+") as file:
                os.fsync(file.fileno())
