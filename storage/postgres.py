"""The catalog as a PostgreSQL database, which several machines share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit
from uuid import uuid4

from sqlalchemy import URL, Connection, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError
from sqlmodel import Session

from storage import migrations
from storage.catalog import BUSY_SECONDS, Catalog
from storage.errors import StorageError

_CONNECT_SECONDS = 10
# The server ends the transaction of a machine that has frozen or been cut off, and frees its locks.
_SILENCE_SECONDS = 60
_LIMITS = (
    f"SET LOCAL lock_timeout = '{BUSY_SECONDS}s';"
    f"SET LOCAL idle_in_transaction_session_timeout = '{_SILENCE_SECONDS}s';"
)
_WRITERS_LOCK = int.from_bytes(b"cmdr")
# `to_regclass` would answer from a cache that was filled before the wait for the writers' lock.
_HAS_TABLES = text(
    "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'library'"
)


def parse_url(given: str) -> URL:
    """A refusal never quotes the URL, which may hold a password."""
    try:
        url, parts = make_url(given), urlsplit(given)
        # After a stray @, part of the password would be taken for the host, and be shown as that.
        sound = given.count("@") == parts.netloc.count("@") <= 1
    except (ArgumentError, ValueError):
        sound = False
    if not sound or url.get_backend_name() not in ("postgresql", "postgres") or not url.database:
        raise StorageError(
            "The catalog's URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @ / ? # or % in the password percent-encoded."
        )
    return url.set(drivername="postgresql+psycopg")


def describe(url: URL) -> str:
    return str(URL.create("postgresql", host=url.host, port=url.port, database=url.database))


class PostgresCatalog(Catalog):
    """Writers take turns on one lock, so the code above sees what it sees in SQLite.

    Attributes:
        identity: tells this library's files from any other's.
    """

    def __init__(self, url: URL, found: Callable[[str], None]) -> None:
        """In a blank database, `found` is given the new identity before anything is committed."""
        engine = create_engine(
            url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query}),
            # A prepared statement's plan would not know a rare keyword from a common one.
            connect_args={"prepare_threshold": None},
            pool_pre_ping=True,
            hide_parameters=True,
        )
        super().__init__(engine)
        try:
            self.identity = self._upgrade(found)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def write_row(self) -> Iterator[Session]:
        with self._engine.begin() as connection, Session(connection) as session:
            connection.exec_driver_sql(_LIMITS)
            yield session
            session.flush()

    def purge_log(self) -> None:
        """That is the server's own business: see its autovacuum and WAL settings."""

    def size(self) -> int:
        return 0

    def damage(self) -> list[str]:
        return []

    def _begin_reading(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ").begin()

    def _begin_writing(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"{_LIMITS} SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")

    def _upgrade(self, found: Callable[[str], None]) -> str:
        with self.snapshot() as connection:
            identity, version = _library(connection)
        if not migrations.missing(migrations.POSTGRES, version):
            return identity
        with self._exclusive() as connection:
            identity, version = _library(connection)
            for statement in migrations.missing(migrations.POSTGRES, version):
                connection.exec_driver_sql(statement)
            connection.execute(
                text("UPDATE library SET identity = :identity, format = :format"),
                {"identity": identity, "format": len(migrations.POSTGRES)},
            )
            if not version:
                found(identity)
        return identity


def _library(connection: Connection) -> tuple[str, int]:
    """Its identity and format; for a blank database, a new identity and 0."""
    if not connection.scalar(_HAS_TABLES):
        return uuid4().hex, 0
    identity, version = connection.execute(text("SELECT identity, format FROM library")).one()
    return identity, version
