"""Libraries to test with. Imports stay inside the fixtures, so tests that need none load none."""

import json
import os
import shutil
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest

# Tests run side by side, and torch's threads would spin on each other's cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

_SETTINGS = tuple(
    f"CMDR_{name}" for name in ("HOST", "PORT", "PASSWORD", "ENDPOINT", "CATALOG", "STORAGE")
)


@pytest.fixture(autouse=True)
def _own_environment(tmp_path, monkeypatch):
    """No test sees the settings or the library of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(_SETTINGS):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CMDR_LIBRARY", str(tmp_path / "library"))


def _open(folder):
    from core.library import Library
    from core.settings import Settings

    return closing(Library(Settings(folder=folder)))


@pytest.fixture
def open_library(tmp_path, _quick_libraries):
    """Opens `$CMDR_LIBRARY`, or another folder, until the test ends."""
    with ExitStack() as opened:
        yield lambda folder=tmp_path / "library": opened.enter_context(_open(folder))


@pytest.fixture
def library(open_library):
    """An empty library. Jobs run only inside `wait`, or after `start`."""
    return open_library()


@pytest.fixture
def store(library):
    """That library's catalog and files, as another process would have them."""
    from core.indexing.store import Store

    with closing(Store(library.settings)) as store:
        yield store


@pytest.fixture(scope="module")
def readers():
    from core.documents.readers import Readers

    with closing(Readers()) as shared:
        yield shared


@pytest.fixture(scope="session")
def sample_folder(tmp_path_factory):
    """A closed library that holds the indexed sample manual. Copy it; never open it."""
    from core.encoders.recipe import resolve_recipe

    folder = tmp_path_factory.mktemp("sample") / "library"
    with _open(folder) as library:
        library.reindex(resolve_recipe("text"))
        library.add_sample()
        (sample,) = library.wait()
        assert sample.status == "ready", sample.error
    return folder


@pytest.fixture(scope="session")
def sample_library(sample_folder, tmp_path_factory):
    """The sample library, shared by all tests: only for reading."""
    with _open(
        shutil.copytree(sample_folder, tmp_path_factory.mktemp("shared") / "library")
    ) as one:
        yield one


@pytest.fixture
def sample_copy(sample_folder, tmp_path, open_library):
    """A test's own copy of the sample library, at `$CMDR_LIBRARY`."""
    return open_library(shutil.copytree(sample_folder, tmp_path / "library"))


@pytest.fixture
def make_pdf(tmp_path):
    """`make_pdf("a.pdf", "text of page 1", "text of page 2")` gives the file's path."""
    import pymupdf

    def make(name, *pages, **saving):
        path = tmp_path / "given" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with pymupdf.open() as pdf:
            for text in pages:
                pdf.new_page().insert_textbox((72, 72, 520, 770), text)
            path.write_bytes(pdf.tobytes(no_new_id=True, **saving))
        return path

    return make


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cmdr(monkeypatch, capsys, _quick_libraries):
    """Runs the program in this process, which has the encoder loaded already."""
    from app.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cmdr", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Outcome(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def _session_readers():
    from core.documents.readers import Readers

    with closing(Readers()) as readers:
        readers.close = readers.rest = lambda: None
        yield readers
        del readers.close


@pytest.fixture
def _quick_libraries(_session_readers, monkeypatch):
    """Text, even beside a GPU; and one set of PDF workers, whose start would be most of a test."""
    monkeypatch.setattr("core.encoders.recipe.default_encoder", lambda: "text")
    monkeypatch.setattr("core.library.Readers", lambda: _session_readers)
