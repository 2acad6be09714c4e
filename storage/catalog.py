"""The SQLite catalog: the one source of truth about what a library holds."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, event
from sqlmodel import Session, create_engine

from storage import migrations
from storage.errors import StorageError

CATALOG_NAME = "catalog.sqlite"
# Longer than the slowest write, which is merging a very large library's full-text index.
_BUSY_SECONDS = 120


class Catalog:
    """Transactions on the catalog, from any thread and beside any other process."""

    def __init__(self, folder: Path, expected: bool = False) -> None:
        """If one is `expected`, a blank catalog is refused: it would disown every file."""
        self._path = folder / CATALOG_NAME
        self._engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            # The driver begins transactions late and never for a read, so we begin them.
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        # SQLite's waiters poll, so a busy thread could starve the others of this process.
        self._writing = threading.Lock()
        try:
            self._upgrade(expected)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One consistent snapshot. Keep it short: an open one holds up `purge_log`."""
        with self._transaction("BEGIN") as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """All or nothing, and the only writer in any process while it lasts."""
        with self._writing, self._transaction("BEGIN IMMEDIATE") as session:
            yield session
            session.commit()

    def purge_log(self) -> None:
        """Empty the write-ahead log, which holds old copies of deleted rows."""
        deadline = time.monotonic() + _BUSY_SECONDS
        with self._writing, self._engine.connect() as connection:
            # It waits for readers and writers, but gives up at once on meeting another checkpoint.
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    raise StorageError(f"Another program is holding {self._path} open: close it.")
                time.sleep(0.05)

    def size(self) -> int:
        return self._path.stat().st_size

    def damage(self) -> list[str]:
        """What SQLite finds wrong with its own file."""
        with self.read() as session:
            found = session.connection().exec_driver_sql("PRAGMA quick_check").scalars()
            return [line for line in found if line != "ok"]

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        with Session(self._engine, expire_on_commit=False) as session:
            session.connection().exec_driver_sql(begin)
            yield session

    def _upgrade(self, expected: bool) -> None:
        version = 0
        if self._path.exists():
            with self.read() as session:
                version = migrations.version(session.connection())
        if version == len(migrations.MIGRATIONS):
            return
        if expected and not version:
            raise StorageError(
                f"{self._path} is missing or empty: restore it, or add the PDFs in the `files` "
                "folder beside it to a new library."
            )
        from filelock import FileLock

        # Changing the journal mode does not wait its turn as a write does.
        with FileLock(self._path.with_suffix(".lock")):
            self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as connection:
                connection.execute("PRAGMA auto_vacuum = FULL")
                connection.execute("PRAGMA journal_mode = WAL")
            with self.write() as session:
                migrations.migrate(session.connection())


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    # Files are deleted on the strength of a commit, so a commit must outlast a power cut.
    connection.execute("PRAGMA synchronous = FULL")
