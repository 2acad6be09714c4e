import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from core.errors import CmdrError, NotFoundError

SECRET = "zyxquorble"


def holding(folder, word):
    """Read by another process: closing a file here would drop this one's SQLite locks on it."""
    code = (
        "import pathlib, sys\n"
        "for path in pathlib.Path(sys.argv[1]).rglob('*'):\n"
        "    if path.is_file() and sys.argv[2].encode() in path.read_bytes(): print(path.name)"
    )
    done = subprocess.run([sys.executable, "-S", "-c", code, folder, word], capture_output=True)
    assert done.returncode == 0
    return done.stdout.split()


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def secret(make_pdf):
    pages = (f"Chapter {SECRET}\n" + f"The {SECRET} merger, clause{n}. " * 20 for n in range(6))
    return make_pdf(f"{SECRET}.pdf", *pages)


def test_no_byte_is_left_though_the_library_stays_open_elsewhere(
    library, open_library, pump, oven, secret
):
    folder, stem = library.settings.folder, SECRET[1:-1]
    for path in (pump, secret, oven):
        library.add(path)
    library.wait()
    assert library.search(SECRET).hits[0].doc == secret.name
    assert holding(folder, stem)
    open_library().remove(secret.name)
    assert holding(folder, stem) == []
    assert {hit.doc for hit in library.search(f"{SECRET} bearings").hits} <= {pump.name, oven.name}
    assert library.doctor() == []


def test_the_disk_is_freed(library, open_library, secret):
    library.close()
    empty = size(library.settings.folder)
    library = open_library()
    library.wait([library.add(secret).doc])
    library.remove(secret.name)
    library.close()
    assert list(library.settings.folder.glob("*/*")) == []
    assert size(library.settings.folder) == empty


def test_caches_give_way_to_a_removal_on_a_full_disk(library, pump, oven, monkeypatch):
    library.wait([library.add(path).doc for path in (pump, oven)])
    caches = library.settings.folder / "cache"
    assert len(list(caches.iterdir())) == 2
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    library.remove("pump.pdf")
    assert list(caches.iterdir()) == []
    assert library.search("citric acid").hits[0].doc == "oven.pdf"


def test_removal_during_indexing_leaves_nothing(library, secret, gate, until):
    library.start()
    library.add(secret)
    gate.allow(2)
    until(lambda: library.document(secret.name).progress > 0.3)
    library.remove(secret.name)
    gate.allow()
    library.close()
    assert list(library.settings.folder.glob("*/*")) == []
    assert holding(library.settings.folder, SECRET[1:-1]) == []


def test_a_removed_volume_reads_as_not_found(library, pump):
    library.wait([library.add(pump).doc])
    (volume,) = library.volumes()
    library.remove("pump.pdf")
    for read in (library.shelf.pages, library.shelf.vectors, library.shelf.outline):
        with pytest.raises(NotFoundError):
            list(read(volume))


def test_a_search_survives_a_removal_in_its_midst(library, open_library, pump, oven, monkeypatch):
    library.add(pump)
    library.add(oven)
    library.wait()
    other, match = open_library(), library.shelf.match

    def remove_then_match(*arguments):
        monkeypatch.undo()
        other.remove("oven.pdf")
        return match(*arguments)

    monkeypatch.setattr(library.shelf, "match", remove_then_match)
    assert {hit.doc for hit in library.search('"citric acid" bearings').hits} == {"pump.pdf"}


def test_files_that_are_not_the_librarys_own_are_never_deleted(open_library, tmp_path, pump):
    theirs = [tmp_path / "home" / name / "thesis.pdf" for name in ("files", "cache", "incoming")]
    for path in theirs:
        path.parent.mkdir(parents=True)
        shutil.copy(pump, path)
    library = open_library(tmp_path / "home")
    library.remove(library.add(pump).doc)
    assert all(path.exists() for path in theirs)


@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_lost_catalog_does_not_cost_the_files(library, open_library, pump, lose):
    kept = library.file(library.add(pump).doc)
    library.close()
    lose(library.settings.folder / "catalog.sqlite")
    with pytest.raises(CmdrError, match="missing or empty"):
        open_library()
    assert kept.exists()
