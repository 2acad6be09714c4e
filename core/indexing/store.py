"""A library's catalog and files, kept in step.

The catalog alone says what exists. A file is on the disk before the transaction that names it,
and is deleted only after the one that disowns it, so a crash can leave nothing worse than strays.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, select

from core.errors import CmdrError
from core.indexing.processes import is_running
from storage.catalog import Catalog
from storage.errors import StorageError
from storage.files import Files
from storage.models import Document, Job, Stage

# How the system, Windows, SQLite and LanceDB say it.
_DISK_FULL = ("no space left", "not enough space", "disk is full", "quota exceeded", "shmsize")


class Store:
    """Every failure of the disk comes out as a `CmdrError`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with self.explaining():
            self.files = Files(folder)
            self.files.make_room()
            self.catalog = Catalog(folder, expected=self.files.holds_documents())

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.explaining(), self.catalog.read() as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self.explaining(), self.catalog.write() as session:
            yield session

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (StorageError, DBAPIError, OSError) as error:
            root = error.orig if isinstance(error, DBAPIError) else error
            cause, code = str(root), getattr(root, "sqlite_errorname", "")
            if any(words in f"{cause} {code}".lower() for words in _DISK_FULL):
                cause = f"The disk that holds {self.folder} is full: free some space and try again."
            elif not isinstance(error, StorageError):
                cause = (
                    f"The library in {self.folder} cannot be used ({cause}): check that folder, "
                    "its permissions and its disk."
                )
            raise CmdrError(cause) from error

    @contextmanager
    def incoming(self) -> Iterator[Path]:
        """A private scratch folder, which the next `tidy` deletes if this process dies."""
        with self.explaining(), self.files.incoming() as scratch:
            yield Path(scratch)

    def tidy(self, patience: float = 0) -> None:
        """Delete whatever the catalog has disowned, and its last traces in the catalog's log.

        What cannot be deleted, as on Windows while a job has it open, is left for the next time.
        With `patience` it is tried again for that many seconds, and is then an error.
        """
        deadline = time.monotonic() + patience
        while left := self._sweep():
            if not patience:
                return
            if time.monotonic() > deadline:
                raise CmdrError(
                    f"{min(left)} is no longer part of the library, but could not be deleted: "
                    "close whatever has it open, then run `cmdr doctor`."
                )
            time.sleep(0.1)

    def close(self) -> None:
        self.catalog.close()

    def _sweep(self) -> list[Path]:
        with self.read() as session:
            strays = self._strays(session)
        if not strays:
            return []
        with self.explaining():
            # First, because the strays are all that tells the next run that this was left undone.
            self.catalog.purge_log()
        # As the writer, since files are also put in place by the writer.
        with self.write() as session:
            strays &= self._strays(session)
            for path in strays:
                with suppress(OSError):
                    self.files.delete(path)
            return [path for path in strays if path.exists()]

    def _strays(self, session: Session) -> set[Path]:
        needed = set()
        keys = dict(session.exec(select(Document.id, Document.key)).all())
        for key in keys.values():
            needed |= {self.files.pdf(key), self.files.cache(key, None)}
        indexes = select(Job.document_id, Job.id).where(Job.stage == Stage.ENCODE)
        for document_id, index in session.exec(indexes):
            needed |= {self.files.vectors(index), self.files.cache(keys[document_id], index)}
        return set(self.files.strays(needed, is_running))
