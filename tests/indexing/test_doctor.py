import shutil
import sqlite3
from contextlib import closing

import pytest


def sql(statement):
    def damage(folder):
        with closing(sqlite3.connect(folder / "catalog.sqlite")) as connection, connection:
            connection.execute(statement)

    return damage


def lose_vectors(folder):
    shutil.rmtree(folder / "vectors")


def cut_vectors(folder):
    for path in folder.glob("vectors/*/data/*"):
        path.write_bytes(path.read_bytes()[:100])


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lose_vectors, "vectors"),
        (cut_vectors, "vectors"),
        (sql("DELETE FROM page_terms"), "keywords"),
        (sql("DELETE FROM page_terms_data WHERE id > 10"), "keyword index"),
        (sql("DELETE FROM page WHERE number = 2"), "stored pages"),
        (sql("UPDATE page SET packed = x'00' WHERE number = 2"), "stored pages"),
    ],
)
def test_what_is_derived_is_rebuilt(library, open_library, pump, damage, told):
    library.wait([library.add(pump).doc])
    before = library.search('"six months" grease')
    library.close()
    damage(library.settings.folder)
    library = open_library()
    (finding,) = library.doctor()
    assert finding.mended
    assert told in finding.problem
    library.wait()
    assert library.search('"six months" grease') == before
    assert library.doctor() == []


def test_a_damaged_copy_is_reported(library, pump):
    library.wait([library.add(pump).doc])
    library.file("pump.pdf").write_bytes(b"%PDF")
    (finding,) = library.doctor()
    assert not finding.mended
    assert "pump.pdf" in finding.problem


def test_a_queued_document_is_no_fault(library, pump):
    library.add(pump)
    assert library.doctor() == []
