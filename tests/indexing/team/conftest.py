from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.util import find_spec
from urllib.parse import quote
from uuid import uuid4

import pytest

from core.library import Library
from core.settings import Settings
from tests.indexing.team import services

BUCKET = "team"


@pytest.fixture(scope="session")
def database_server():
    """The URL, less a database's name."""
    services.require(find_spec("psycopg"), "psycopg")
    with services.postgres() as port:
        yield f"postgresql://cmdr:{quote(services.PASSWORD, safe='')}@127.0.0.1:{port}"


@pytest.fixture(scope="session")
def s3():
    services.require(find_spec("s3fs"), "s3fs")
    with services.seaweed(BUCKET) as system:
        yield system


@pytest.fixture
def new_shared(database_server, s3, tmp_path):
    """Gives the settings of a library that has a blank database and prefix of its own."""
    import psycopg

    def new():
        name = f"library_{uuid4().hex}"
        with psycopg.connect(f"{database_server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return Settings(
            tmp_path / "library",
            catalog=f"{database_server}/{name}",
            storage=f"s3://{BUCKET}/{name}",
        )

    return new


@pytest.fixture
def shared(new_shared):
    return new_shared()


@pytest.fixture
def machine(shared, tmp_path, _quick_libraries):
    """`machine("a")` opens the shared library from a folder of that name, until the test ends."""
    with ExitStack() as opened:

        def open_on(name, **changed):
            settings = replace(shared, folder=tmp_path / name, **changed)
            return opened.enter_context(closing(Library(settings)))

        yield open_on
