"""The catalog: the one source of truth about what a library holds."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, Engine
from sqlmodel import Session

# Longer than the slowest write, which is merging a very large library's full-text index.
BUSY_SECONDS = 120


class Catalog(ABC):
    """Transactions on the catalog, from any thread and beside any other process."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # A process's writers queue here: SQLite's waiters poll, and a busy one starves the others.
        self._writing = threading.Lock()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """One consistent view. Keep it short: an open one holds up `purge_log`."""
        with self._engine.connect() as connection:
            self._begin_reading(connection)
            yield connection

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A snapshot, with rows as objects."""
        with self.snapshot() as connection, Session(connection) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """All or nothing, and the only writer in any process while it lasts."""
        with self._exclusive() as connection, Session(connection) as session:
            yield session
            session.flush()

    def write_row(self) -> AbstractContextManager[Session]:
        """For changing one row, read `with_for_update`. Other writers may go on meanwhile."""
        return self.write()

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def purge_log(self) -> None:
        """Be rid of old copies of deleted rows, as far as the database allows."""

    @abstractmethod
    def size(self) -> int:
        """Bytes on this machine's disk."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database finds wrong with its own files."""

    @abstractmethod
    def _begin_reading(self, connection: Connection) -> None: ...

    @abstractmethod
    def _begin_writing(self, connection: Connection) -> None: ...

    @contextmanager
    def _exclusive(self) -> Iterator[Connection]:
        with self._writing, self._engine.begin() as connection:
            self._begin_writing(connection)
            yield connection
