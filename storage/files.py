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
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fsspec.implementations.local import LocalFileSystem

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
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._system = LocalFileSystem()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            folder.chmod(0o700)

    def pdf(self, key: str) -> Path:
        return self.folder / "files" / f"{key}.pdf"

    def vectors(self, index: str) -> Path:
        return self.folder / "vectors" / f"{index}.lance"

    def cache(self, key: str, index: str | None) -> Path:
        return self.folder / "cache" / (index or key)

    def holds_documents(self) -> bool:
        return bool(self._listed("files"))

    def incoming(self) -> TemporaryDirectory[str]:
        """A scratch folder on the library's own disk, from which `keep` is a rename."""
        for name in _OURS:
            (self.folder / name).mkdir(mode=0o700, exist_ok=True)
        return TemporaryDirectory(prefix=f"{os.getpid()}-cmdr", dir=self.folder / "incoming")

    def keep(self, checked: Path, key: str) -> None:
        self._system.mv(str(checked), str(self.pdf(key)))

    def strays(self, needed: Collection[Path], is_running: Callable[[int], bool]) -> list[Path]:
        """Whatever is neither needed nor in the hands of a running process."""
        kept = (path for name in ("vectors", "cache", "files") for path in self._listed(name))
        return [path for path in kept if path not in needed] + [
            path
            for path in self._listed("incoming")
            if not is_running(int(path.name.split("-")[0]))
        ]

    def delete(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            self._system.rm(str(path), recursive=True)

    def require_room(self, size: int = 0) -> None:
        if self._free() < size + _RESERVE_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")

    def make_room(self, size: int = _OPENING_BYTES) -> None:
        """Give up caches until `size` bytes are free, so that a full disk locks nobody out."""
        for path in self._listed("cache"):
            if self._free() >= size:
                break
            shutil.rmtree(path, ignore_errors=True)

    def _free(self) -> int:
        return shutil.disk_usage(self.folder).free

    def _listed(self, name: str) -> list[Path]:
        return [path for path in (self.folder / name).glob("*") if _OURS[name].fullmatch(path.name)]


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(path: Path) -> None:
    """Put a file, or a folder's files, on the disk before the catalog vouches for them."""
    for each in filter(Path.is_file, [path, *path.rglob("*")]):
        with each.open("rb+") as file:
            os.fsync(file.fileno())
