import random
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from benchmarks.crashes import Operation, check, kill, rehearse
from core.indexing import runner, store
from storage.catalog import Catalog


@pytest.mark.usefixtures("open_library")
def test_real_kills_leave_a_sound_library(pump, make_pdf, tmp_path):
    pages = (f"Calibrate spectrometer {n} against the tungsten lamp. " * 15 for n in range(8))
    chance = random.Random(4)
    for operation in rehearse([pump, make_pdf("lab.pdf", *pages)], tmp_path):
        kill(operation, chance.uniform(0.3, 0.9), tmp_path / "killed")
        assert check(operation, tmp_path / "killed") in ("before", "queued", "midway", "after")


def as_after_a_crash(folder):
    """Ends the worker's leases, and gives what tells this copy from another."""
    with closing(sqlite3.connect(folder / "catalog.sqlite")) as connection, connection:
        connection.execute("UPDATE worker SET heartbeat = 0")
        jobs = tuple(connection.execute("SELECT id, state, done FROM job"))
    return jobs, frozenset(path.relative_to(folder) for path in folder.glob("*/**/*"))


@pytest.mark.parametrize("command", ["add", "remove", "reindex"])
def test_a_crash_on_either_side_of_every_commit(cmdr, command, pump, oven, tmp_path, monkeypatch):
    """A copy of the folder, taken while nothing else writes, is what a crash would leave."""
    folder, copies = tmp_path / "library", []
    cmdr("add", pump, *([oven] if command == "remove" else []))
    before = shutil.copytree(folder, tmp_path / "before")
    arguments = (
        command,
        *{"add": [oven], "remove": [oven.name], "reindex": ["--pool", 2]}[command],
    )

    @contextmanager
    def copying(catalog, write=Catalog.write):
        with write(catalog) as session:
            yield session
            for step in (session.flush, session.connection().connection.commit):
                step()
                copies.append(shutil.copytree(folder, tmp_path / f"crash-{len(copies)}"))

    with monkeypatch.context() as patch:
        patch.setattr(Catalog, "write", copying)
        patch.setattr(runner, "HEARTBEAT_SECONDS", 600)
        assert cmdr(*arguments).status == 0
    monkeypatch.setattr(store, "is_running", lambda pid: False)
    distinct = {as_after_a_crash(copy): copy for copy in copies}.values()
    stages = {check(Operation(arguments, before, folder, 0), copy) for copy in distinct}
    assert stages >= {"before", "after"}
