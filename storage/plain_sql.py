"""Reading the catalog with or without SQLAlchemy, whose import is most of a quick command."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

CATALOG_NAME = "catalog.sqlite"


class PlainSql(Protocol):
    """A little of SQLAlchemy's `Connection`. A row's columns are its attributes."""

    dialect: Any

    def exec_driver_sql(self, statement: str, /) -> Iterable[Any]: ...


class _Sqlite:
    dialect: Any = SimpleNamespace(name="sqlite")

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def exec_driver_sql(self, statement: str, /) -> list[Any]:
        cursor = self._connection.execute(statement)
        names = [column[0] for column in cursor.description]
        return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in cursor]


@contextmanager
def glance(folder: Path) -> Iterator[PlainSql]:
    """A snapshot of a folder's catalog as it lies: it is neither made nor upgraded."""
    address = f"{(folder / CATALOG_NAME).absolute().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as connection:
        connection.execute("BEGIN")
        yield _Sqlite(connection)


def is_shared(connection: PlainSql) -> bool:
    """Whether other machines may be using this catalog."""
    return connection.dialect.name == "postgresql"


def now(connection: PlainSql) -> float:
    """The time by the one clock that all users of the catalog agree on."""
    if not is_shared(connection):
        return time.time()
    (clock,) = connection.exec_driver_sql("SELECT date_part('epoch', clock_timestamp()) AS seconds")
    return clock.seconds


def sqlite_format(connection: PlainSql) -> int:
    (row,) = connection.exec_driver_sql("PRAGMA user_version")
    return row.user_version
