"""Searches by keywords of a document whose whole structure has not been read."""

import threading
from dataclasses import replace
from functools import partial

import pymupdf
import pytest

from core.indexing import leases
from core.indexing.packing import unpack
from core.indexing.searching import Searching
from core.indexing.stages import Task
from core.retrieval import excerpts
from core.retrieval.results import SearchOptions
from core.retrieval.searcher import Searcher
from storage.states import Stage
from tests.retrieval.books import FILLER, write_book

PAGES = [[f"# Chapter {number}", *FILLER] for number in range(1, 81)]
PAGES[10] = ["# Terms", "A frost guard (FG) is fitted."]
PAGES[40] = ["# Spring", "Oil the hinge of the FG."]
PAGES[60] = ["# Winter", *FILLER, "The Vexmar needs special care in frost."]
PAGES[61] = ["Drain its tank every evening.", *FILLER]
PAGES[70] = ["# Summer", "Drain the pond."]
QUESTION = "When do I drain the tank of the Vexmar?"


@pytest.fixture
def run(store, readers):
    """Does the next job of a stage, and no other."""
    return lambda stage: Task(leases.claim(store, "w", [stage]), readers, lambda: False).run()


@pytest.fixture
def searching(library, store, readers):
    return Searching(store, library.shelf, readers)


@pytest.fixture
def load_new(searching):
    """What a server does in the background."""
    return partial(searching.load_new, threading.Event())


@pytest.fixture
def book(library, run, tmp_path):
    """Read, and not encoded. Its pages are labelled from 101."""
    path = write_book(tmp_path / "book.pdf", PAGES, outline=True, header="Acme guide")
    with pymupdf.open(path) as pdf:
        pdf.set_page_labels([{"startpage": 0, "style": "D", "firstpagenum": 101}])
        pdf.saveIncr()
    library.add(path)
    run(Stage.READ)
    return library.volumes()[0]


@pytest.fixture
def fetched(library, monkeypatch):
    """The numbers of the pages that have been fetched from the catalog."""
    numbers, packed = set(), library.shelf.packed

    def counted(*arguments):
        for page in packed(*arguments):
            numbers.add(unpack(page).number)
            yield page

    monkeypatch.setattr(library.shelf, "packed", counted)
    return numbers


def test_a_few_pages_give_the_hit_and_chain_of_the_whole(library, book, fetched, monkeypatch):
    monkeypatch.setattr(excerpts, "PICKED", 1)
    monkeypatch.setattr(excerpts, "FOR_EACH_KEYWORD", 0)
    searcher, options = Searcher(library.shelf), SearchOptions(k=1)
    (hit,) = searcher.search(QUESTION, [book], None, options).hits
    heatmap = searcher.heatmap(QUESTION, book, 71, None)
    assert fetched == {1, 61, 62, 63, 71}
    assert (hit.page, hit.section) == (62, ("Winter",))
    assert [(link.label, link.words) for link in hit.context] == [("161", ("Vexmar",)), ("163", ())]
    searcher.prepare(book)
    (whole,) = searcher.search(QUESTION, [book], None, options).hits
    assert (whole.page, whole.section, whole.snippet) == (hit.page, hit.section, hit.snippet)
    assert heatmap.patches and searcher.heatmap(QUESTION, book, 71, None) == heatmap


def test_a_far_definition_is_read_too(library, book, monkeypatch):
    monkeypatch.setattr(excerpts, "PICKED", 1)
    (hit,) = library.search("Should I oil the hinge of the frost guard?", SearchOptions(k=1)).hits
    assert (hit.page, hit.context[0].page, hit.context[0].reason) == (41, 11, "defines FG")


@pytest.mark.parametrize("wanted", [10, 50, 100])
def test_as_many_hits_come_as_are_wanted_and_each_has_text(library, book, wanted):
    hits = library.search(QUESTION, SearchOptions(k=wanted)).hits
    assert len({hit.page for hit in hits}) == min(wanted, len(PAGES))
    assert all(hit.snippet and hit.label == str(hit.page + 100) for hit in hits)


def test_a_page_is_found_by_its_printed_number(library, book):
    assert library.search("Where does old equipment belong, on page 177?").hits[0].page == 77


def test_excerpts_and_whole_documents_are_ranked_together(library, book, run, make_pdf):
    library.add(make_pdf("note.pdf", "Drain the tank of the Vexmar before a move."))
    run(Stage.READ)
    searcher, volumes = Searcher(library.shelf), library.volumes()
    searcher.prepare(volumes[1])
    hits = searcher.search(QUESTION, volumes, None, SearchOptions(k=2)).hits
    assert [(hit.doc, hit.page) for hit in hits] == [("note.pdf", 1), ("book.pdf", 62)]


def test_changed_text_is_never_searched_through_its_old_structure(library, book, fetched):
    searcher = Searcher(library.shelf)
    searcher.prepare(book)
    for version, excerpted in [(book.text_version, False), (book.text_version + 1, True)]:
        fetched.clear()
        searcher.relevance(QUESTION, replace(book, text_version=version), None)
        assert bool(fetched) == excerpted


def test_the_whole_is_read_once_nothing_else_waits_to_be(
    library, book, fetched, run, searching, load_new, make_pdf
):
    library.add(make_pdf("note.pdf", "Owls hunt at dusk."))
    load_new()
    assert not fetched
    run(Stage.READ)
    load_new()
    assert len(fetched) == len(PAGES)
    fetched.clear()
    assert searching.search(QUESTION, SearchOptions(k=1)).hits[0].page == 62
    assert len(fetched) < excerpts.PICKED


def test_the_whole_is_not_read_before_its_ocr(library, fetched, run, load_new, make_pdf, tmp_path):
    with pymupdf.open(make_pdf("note.pdf", "Grease the bearings every six months.")) as pdf:
        picture = pdf[0].get_pixmap(dpi=120)
        pdf.new_page().insert_image(pdf[0].rect, pixmap=picture)
        pdf.save(tmp_path / "scan.pdf")
    library.add(tmp_path / "scan.pdf")
    for stage, read in [(Stage.READ, set()), (Stage.OCR, {1, 2})]:
        run(stage)
        load_new()
        assert fetched == read
