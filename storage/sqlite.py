"""The catalog as one file in the library's folder."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from storage import migrations
from storage.catalog import BUSY_SECONDS, Catalog
from storage.errors import StorageError
from storage.plain_sql import CATALOG_NAME, sqlite_format


class SqliteCatalog(Catalog):
    def __init__(self, folder: Path, expected: bool = False) -> None:
        """If one is `expected`, a blank catalog is refused: it would disown every file."""
        self._path = folder / CATALOG_NAME
        engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            # The driver begins transactions late and never for a read, so we begin them.
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine)
        try:
            self._upgrade(expected)
        except BaseException:
            self.close()
            raise

    def purge_log(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        with self._writing, self._engine.connect() as connection:
            # It waits for readers and writers, but gives up at once on meeting another checkpoint.
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    raise StorageError(f"Another program is holding {self._path} open: close it.")
                time.sleep(0.05)

    def size(self) -> int:
        return self._path.stat().st_size

    def damage(self) -> list[str]:
        with self.snapshot() as connection:
            found = connection.exec_driver_sql("PRAGMA quick_check").scalars()
            return [line for line in found if line != "ok"]

    def _begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def _begin_writing(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _upgrade(self, expected: bool) -> None:
        version = 0
        if self._path.exists():
            with self.snapshot() as connection:
                version = sqlite_format(connection)
        if not migrations.missing(migrations.SQLITE, version):
            return
        if expected and not version:
            raise StorageError(
                f"{self._path} is missing or empty: restore it, or add the PDFs in the `files` "
                "folder beside it to a new library."
            )
        from filelock import FileLock

        # Changing the journal mode does not wait its turn as a write does.
        with FileLock(self._path.with_suffix(".lock")):
            if not version:
                self._create()
            with self._exclusive() as connection:
                for statement in migrations.missing(migrations.SQLITE, sqlite_format(connection)):
                    connection.exec_driver_sql(statement)
                connection.exec_driver_sql(f"PRAGMA user_version = {len(migrations.SQLITE)}")

    def _create(self) -> None:
        self._path.touch(mode=0o600)
        with closing(sqlite3.connect(self._path, timeout=BUSY_SECONDS)) as connection:
            connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("PRAGMA journal_mode = WAL")


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    # Files are deleted on the strength of a commit, so a commit must outlast a power cut.
    connection.execute("PRAGMA synchronous = FULL")
