"""Replacing and reindexing: the old answers until the new is whole."""

import pytest

from core.errors import CmdrError
from core.library import Choices


def indexes(library):
    return {volume.index for volume in library.volumes()}


def tables(library):
    return {path.stem for path in (library.settings.folder / "vectors").iterdir()}


@pytest.fixture
def running(library, pump, oven, gate):
    """A started library with both files indexed, whose gate is shut again."""
    library.start()
    library.add(pump)
    library.add(oven)
    gate.allow(7)
    library.wait()
    return library


def test_a_replacement_takes_over_only_when_ready(running, make_pdf, gate, until):
    def metals():
        found = " ".join(hit.snippet for hit in running.search("impeller").hits)
        return [metal for metal in ("bronze", "titanium") if metal in found]

    running.set_collections("pump.pdf", ["plant"])
    new = running.add(make_pdf("pump.pdf", "The impeller is made of titanium."), replace=True)
    assert new.replaces == "pump.pdf"
    until(lambda: running.document(new.key).searchable)
    assert metals() == ["bronze"]
    gate.allow()
    (done,) = running.wait([new.key])
    assert (done.doc, done.collections, done.replaces) == ("pump.pdf", ("plant",), None)
    assert metals() == ["titanium"]
    until(lambda: tables(running) == indexes(running))
    assert len(running.documents()) == 2


def test_replacing_with_a_file_already_added_under_another_name(library, make_pdf):
    library.add(make_pdf("manual.pdf", "old"))
    second = make_pdf("manual.pdf", "new")
    library.add(second)
    library.wait()
    assert library.add(second, replace=True).doc == "manual.pdf"
    assert [library.page(each.doc, 1).text for each in library.documents()] == ["new"]


def test_the_latest_replacement_wins(library, make_pdf):
    for text in ("first", "second", "third"):
        library.add(make_pdf("manual.pdf", text), replace=True)
    assert [each.doc for each in library.wait()] == ["manual.pdf"]
    assert library.page("manual.pdf", 1).text == "third"


def test_a_reindex_is_published_for_all_documents_at_once(running, gate, until):
    old = indexes(running)
    running.reindex(running.recipe(Choices(pool=1)))
    gate.allow(4)
    until(lambda: running.document("pump.pdf").status == "ready")
    assert (indexes(running), running.upcoming_recipe().pool) == (old, 1)
    assert running.search("citric acid").notices == ()
    gate.allow()
    running.wait()
    assert indexes(running).isdisjoint({*old, None})
    assert (running.recipe().pool, running.upcoming_recipe()) == (1, None)
    until(lambda: tables(running) == indexes(running))


def test_a_document_added_during_a_reindex_ends_in_the_new_generation(library, pump, oven):
    library.wait([library.add(pump).doc])
    library.reindex(library.recipe(Choices(pool=1)))
    library.add(oven)
    library.wait()
    pages = [page for volume in library.volumes() for page in library.shelf.vectors(volume)]
    assert [len(page.vectors) == len(page.members) for page in pages] == [True] * 7


def test_a_reindex_can_be_given_up(library, pump):
    library.wait([library.add(pump).doc])
    before = library.volumes(), library.recipe()
    library.reindex(library.recipe(Choices(pool=1)))
    library.cancel_reindex()
    assert (library.volumes(), library.recipe()) == before
    assert library.document("pump.pdf").status == "ready"
    with pytest.raises(CmdrError, match="No reindex"):
        library.cancel_reindex()


def test_removing_the_last_straggler_publishes_the_reindex(library, pump, oven):
    library.add(pump)
    library.add(oven)
    library.wait()
    library.reindex(library.recipe(Choices(pool=1)))
    library.cancel("oven.pdf")
    library.wait()
    assert library.recipe().pool != 1
    library.remove("oven.pdf")
    assert library.recipe().pool == 1
