import os
import stat
import unicodedata

import pymupdf
import pytest

import core.library
from core.errors import CmdrError, NotFoundError, PasswordError
from core.library import Choices
from core.retrieval.results import SearchOptions


def names(library):
    return [each.doc for each in library.documents()]


def stored_files(library):
    return [path for path in library.settings.folder.glob("*/**/*") if path.is_file()]


def test_the_same_content_again_changes_nothing_whatever_its_name(library, pump):
    first = library.add(pump)
    library.wait()
    before = library.volumes()
    assert library.add(pump).status == "ready"
    assert library.add(pump, name="copy.pdf").doc == first.doc
    assert library.volumes() == before


def test_another_file_of_the_same_name_gets_a_name_of_its_own(library, make_pdf):
    for text in ("one", "two", "three"):
        library.add(make_pdf("manual.pdf", text))
    assert names(library) == ["manual.pdf", "manual (2).pdf", "manual (3).pdf"]


def test_names_are_composed_and_found_in_either_form(library, pump):
    decomposed = unicodedata.normalize("NFD", "Résumé.pdf")
    assert library.add(pump, name=decomposed).doc == "Résumé.pdf"
    assert library.document(decomposed).doc == "Résumé.pdf"
    with pytest.raises(NotFoundError, match=r'did you mean "Résumé\.pdf"'):
        library.document("Resume.pdf")


def test_a_name_is_never_a_path_or_sql(library, pump, tmp_path):
    name = "../../x'; DROP TABLE page; --.pdf"
    library.wait([library.add(pump, name=name).doc])
    assert library.search("bearings", SearchOptions(docs=(name,))).hits[0].doc == name
    assert {path.name for path in tmp_path.iterdir()} == {"given", "library"}


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>", "web page"), (b"%PDF-1.7\n1 0", "damaged")]
)
def test_a_refused_file_leaves_nothing(library, tmp_path, content, cause):
    (tmp_path / "bad.pdf").write_bytes(content)
    with pytest.raises(CmdrError, match=cause):
        library.add(tmp_path / "bad.pdf")
    assert (names(library), stored_files(library)) == ([], [])


def test_a_failed_download_leaves_nothing(library, pump, monkeypatch):
    def unreachable(recipe):
        raise CmdrError("The model could not be downloaded.")

    with monkeypatch.context() as patch:
        patch.setattr(core.library, "load_models", unreachable)
        with pytest.raises(CmdrError, match="downloaded"):
            library.add(pump, recipe=library.recipe(Choices(pool=5)))
    assert (names(library), stored_files(library)) == ([], [])
    assert library.recipe().pool != 5


def test_a_password_opens_the_file_once_and_is_not_kept(open_library, make_pdf):
    locking = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": "open-sesame"}
    path, library = make_pdf("safe.pdf", "The vault opens at nine.", **locking), open_library()
    with pytest.raises(PasswordError):
        library.add(path)
    library.wait([library.add(path, password="open-sesame").doc])
    library.close()
    files = (path for path in library.settings.folder.rglob("*") if path.is_file())
    assert not any(b"open-sesame" in path.read_bytes() for path in files)
    assert open_library().render("safe.pdf", 1, 100).startswith(b"\xff\xd8")


def test_a_library_keeps_one_recipe(library, pump, oven):
    library.add(pump, recipe=library.recipe(Choices(pool=2)))
    with pytest.raises(CmdrError, match=r"pool 2 rather than 4.*cmdr reindex"):
        library.add(oven, recipe=library.recipe(Choices(pool=4)))
    library.add(oven)
    assert library.recipe().pool == 2
    library.remove("pump.pdf")
    library.remove("oven.pdf")
    library.add(oven, recipe=library.recipe(Choices(pool=4)))
    assert library.recipe().pool == 4


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        (Choices(), (3, 3, 5)),
        (Choices(encoder="text", pool=2), (3, 3, 2)),
        (Choices(window=4), (4, 2, 5)),
        (Choices(preset="paper"), (4, 2, 1)),
    ],
)
def test_what_is_left_unsaid_stays_as_it_is(library, choices, expected):
    library.reindex(library.recipe(Choices("text", window=3, stride=3, pool=5)))
    recipe = library.recipe(choices)
    assert (recipe.window, recipe.stride, recipe.pool) == expected


def test_the_folder_is_private(library):
    mode = stat.S_IMODE(library.settings.folder.stat().st_mode)
    assert mode == 0o700 or os.name == "nt"
