import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy.exc import OperationalError
from sqlmodel import SQLModel, select

from storage import migrations
from storage.errors import StorageError
from storage.models import Worker
from storage.plain_sql import CATALOG_NAME
from storage.sqlite import SqliteCatalog


def sql(folder, statement):
    with closing(sqlite3.connect(folder / CATALOG_NAME)) as connection:
        return connection.execute(statement).fetchall()


def add_worker(catalog, pid=0):
    with catalog.write() as session:
        session.add(Worker(id="w", host="here", pid=pid, heartbeat=0))


def test_migrations_make_the_tables_that_the_models_describe(tmp_path):
    SqliteCatalog(tmp_path).close()
    for name, table in SQLModel.metadata.tables.items():
        made = {row[1] for row in sql(tmp_path, f"PRAGMA table_info({name})")}
        assert made == set(table.columns.keys()), name


def test_an_older_catalog_gets_only_the_steps_that_it_lacks(tmp_path, monkeypatch):
    with closing(SqliteCatalog(tmp_path)) as catalog:
        add_worker(catalog, pid=7)
    steps = [*migrations.SQLITE, ("ALTER TABLE worker ADD mood TEXT DEFAULT 'calm'",)]
    monkeypatch.setattr(migrations, "SQLITE", steps)
    SqliteCatalog(tmp_path).close()
    assert sql(tmp_path, "SELECT pid, mood FROM worker") == [(7, "calm")]
    assert sql(tmp_path, "PRAGMA user_version") == [(len(steps),)]


def test_a_failed_migration_leaves_the_old_format_whole(tmp_path, monkeypatch):
    SqliteCatalog(tmp_path).close()
    released = len(migrations.SQLITE)
    monkeypatch.setattr(migrations, "SQLITE", [*migrations.SQLITE, ("DROP TABLE job", "?")])
    with pytest.raises(OperationalError):
        SqliteCatalog(tmp_path)
    assert sql(tmp_path, "SELECT count(*) FROM job") == [(0,)]
    assert sql(tmp_path, "PRAGMA user_version") == [(released,)]


def test_a_newer_format_is_refused_untouched(tmp_path):
    SqliteCatalog(tmp_path).close()
    sql(tmp_path, "PRAGMA user_version = 999")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(StorageError, match=r"format 999.*upgrade"):
        SqliteCatalog(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_writers_that_open_a_new_catalog_together_lose_no_update(tmp_path):
    def count_up(_):
        with closing(SqliteCatalog(tmp_path)) as catalog:
            for _ in range(5):
                with catalog.write() as session:
                    worker = session.get(Worker, "w") or Worker(id="w", host="", pid=0, heartbeat=0)
                    worker.pid += 1
                    session.add(worker)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, range(4)))
    assert sql(tmp_path, "SELECT pid FROM worker") == [(20,)]


def test_a_read_is_one_snapshot(tmp_path):
    with closing(SqliteCatalog(tmp_path)) as catalog, catalog.read() as session:
        assert not session.exec(select(Worker)).all()
        add_worker(catalog)
        assert not session.exec(select(Worker)).all()
