"""`library-0.1.0.zip` was made by that release: pump.pdf is indexed, and oven.pdf is queued."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from core.indexing.listing import list_documents
from core.settings import Settings


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("library-0.1.0.zip"), tmp_path / "library")
    return tmp_path / "library"


def test_a_released_library_opens_whole_and_goes_on(released, open_library):
    library = open_library(released)
    assert [(each.doc, each.status, each.collections) for each in library.documents()] == [
        ("pump.pdf", "ready", ("plant",)),
        ("oven.pdf", "queued", ()),
    ]
    (volume,) = library.volumes()
    assert library.doctor() == []
    library.set_origin("pump.pdf", "place", "stamp")
    library.wait()
    assert library.volumes()[0] == volume
    for query, best in [("How long is it guaranteed?", "pump.pdf"), ('"citric acid"', "oven.pdf")]:
        assert library.search(query).hits[0].doc == best
    assert library.origins()["place"].key == volume.key
    library.remove("pump.pdf")
    assert library.origins() == {}
    assert [len(list((released / name).iterdir())) for name in ("files", "vectors")] == [1, 1]


def test_listing_upgrades_a_catalog_and_from_then_on_imports_nothing_heavy(released, open_library):
    settings = Settings(released)
    assert list_documents(settings) == list_documents(settings) == open_library().documents()
    code = (
        "import sys; from app.cli.access import read_documents\n"
        "print(len(read_documents()), {'sqlalchemy', 'fsspec', 'numpy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 set()\n"
