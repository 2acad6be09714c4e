import sys

import pytest

from core.errors import CmdrError
from core.library import Library
from core.settings import Settings


@pytest.fixture(autouse=True)
def _no_extras(monkeypatch):
    """Whether or not they are installed, and another test has imported them."""
    for name in ("ray", "s3fs", "botocore", "botocore.exceptions", "psycopg", "upath"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, "core.indexing.ray_cluster", raising=False)
    monkeypatch.delitem(sys.modules, "storage.bucket", raising=False)


def test_a_folder_needs_none_and_the_others_say_what_to_install(library, pump, tmp_path):
    library.wait([library.add(pump).doc])
    assert library.search("warranty").hits[0].page == 3
    with pytest.raises(CmdrError, match=r"install.*\[ray\]"):
        library.connect_ray("127.0.0.1:1")
    with pytest.raises(CmdrError, match=r"install.*\[shared\]"):
        Library(Settings(tmp_path, catalog="postgresql://127.0.0.1:1/x", storage="s3://team"))
