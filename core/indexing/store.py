"""A library's catalog and files, kept in step.

The catalog alone says what exists. A file is in place before the transaction that names it,
and is deleted only after the one that disowns it, so a crash can leave nothing worse than strays.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, exc, text
from sqlmodel import Session

from core.errors import CmdrError, UnavailableError
from core.indexing.extras import needing
from core.indexing.processes import is_running
from core.settings import SETTINGS_FILE, Settings
from storage.catalog import Catalog
from storage.errors import StorageError
from storage.files import Files, Place, delete, make_private
from storage.sqlite import SqliteCatalog

_CATALOG_FAILURES = (StorageError, exc.DBAPIError, exc.TimeoutError)
# How the system, Windows, SQLite and LanceDB say it.
_DISK_FULL = ("no space left", "not enough space", "disk is full", "quota exceeded", "shmsize")

# Every file is named by a document's key or an encoding job's id.
_NAMES = "SELECT key AS name FROM document UNION ALL SELECT id FROM job WHERE stage = 'encode'"
_IS_NEEDED = text(f"SELECT 1 FROM ({_NAMES}) AS needed WHERE name = :name")


class Store:
    """Every failure of the disk, the database or the bucket comes out as a `CmdrError`.

    Attributes:
        location: where the library is, in words that hold no secret.
    """

    catalog: Catalog

    def __init__(self, settings: Settings) -> None:
        self.files = Files(settings.folder)
        self.location = str(settings.folder)
        self._advice = "check that folder, its permissions and its disk"
        self._tidied: int | None = None
        with self.explaining():
            make_private(settings.folder, harmless=[SETTINGS_FILE])
            if settings.catalog or settings.storage:
                self._open_shared(settings)
            else:
                self.files.make_room()
                self.catalog = SqliteCatalog(settings.folder, self.files.holds_documents())

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.explaining(), self.catalog.snapshot() as connection:
            yield connection

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.explaining(), self.catalog.read() as session:
            yield session

    @contextmanager
    def write(self, one_row: bool = False) -> Iterator[Session]:
        """For `one_row`, see `Catalog.write_row`."""
        transaction = self.catalog.write_row if one_row else self.catalog.write
        with self.explaining(), transaction() as session:
            yield session

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except _CATALOG_FAILURES + self.files.failures as error:
            root = error.orig if isinstance(error, exc.DBAPIError) else error
            cause, code = " ".join(str(root).split()), getattr(root, "sqlite_errorname", "")
            if any(words in f"{cause} {code}".lower() for words in _DISK_FULL):
                cause = f"The disk for {self.location} is full: free some space and try again."
            elif not isinstance(error, StorageError):
                cause = f"The library in {self.location} cannot be used ({cause}): {self._advice}."
            raise UnavailableError(cause) from error

    @contextmanager
    def incoming(self) -> Iterator[Path]:
        """A private scratch folder, which the next `tidy` deletes if this process dies."""
        with self.explaining(), self.files.incoming() as scratch:
            yield Path(scratch)

    def check(self) -> None:
        """Fail if the files are out of reach."""
        with self.explaining():
            self.files.check()

    def tidy(self, patience: float = 0) -> None:
        """Delete whatever the catalog has disowned, and its last traces in the catalog's log.

        What cannot be deleted, as on Windows while a job has it open, is left for the next time.
        With `patience` it is tried again for that many seconds, and is then an error.
        """
        disowned, deadline = self._disowned(), time.monotonic() + patience
        while left := self._sweep(distant=True):
            if not patience:
                return
            if time.monotonic() > deadline:
                raise CmdrError(
                    f"{min(map(str, left))} is no longer part of the library, but could not be "
                    "deleted: close whatever has it open, then run `cmdr doctor`."
                )
            time.sleep(0.1)
        self._tidied = disowned

    def tidy_if_needed(self) -> None:
        """Costs one query, unless some process has disowned a file since the last time."""
        if self._disowned() != self._tidied:
            self.tidy()

    def tidy_here(self) -> None:
        """Only this machine's disk: listing a large bucket takes long."""
        self._sweep(distant=False)

    def close(self) -> None:
        self.catalog.close()

    def _open_shared(self, settings: Settings) -> None:
        if not (settings.catalog and settings.storage):
            raise CmdrError("A shared library needs both CMDR_CATALOG and CMDR_STORAGE: set both.")
        with needing("shared"):
            from storage.bucket import BucketFiles, check_url
            from storage.postgres import PostgresCatalog, describe, parse_url

            database, bucket = parse_url(settings.catalog), check_url(settings.storage)
            self.location = f"{describe(database)} and {bucket}"
            self._advice = "check both URLs, their credentials and the network"
            self.files.failures = BucketFiles.failures
            self.catalog = PostgresCatalog(
                database, lambda new: BucketFiles(settings.folder, bucket, new).found()
            )
            self.files = BucketFiles(settings.folder, bucket, self.catalog.identity)

    def _disowned(self) -> int:
        with self.snapshot() as connection:
            return connection.scalar(text("SELECT disowned FROM library"))

    def _sweep(self, distant: bool) -> list[Place]:
        """Gives what could not be deleted."""
        with self.snapshot() as connection:
            needed = set(connection.scalars(text(_NAMES)))
        with self.explaining():
            strays = self.files.strays(needed, is_running)
            if distant:
                strays |= self.files.distant_strays(needed)
            if strays:
                # First: the strays are all that tells the next run that this was left undone.
                self.catalog.purge_log()
        return [path for path in strays if not self._discard(path)]

    def _discard(self, path: Place) -> bool:
        # As the writer, since files are also put in place by the writer.
        with self.write() as session:
            try:
                if not session.scalar(_IS_NEEDED, {"name": path.stem}):
                    delete(path)
            except self.files.failures:
                return False
        return True
