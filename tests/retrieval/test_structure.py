from contextlib import closing
from copy import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.documents.readers import Readers
from core.retrieval.structure.layout import REPEATS
from core.retrieval.structure.reading import read_structure
from core.retrieval.structure.segments import Kind
from tests.retrieval.books import FILLER, write_book

ROWS = [f"Bolt {n}\tM{n}\t{n * 3} Nm" for n in range(4, 34)]
PAGES = [
    ["# Contents", *(f"Topic number {n} . . . . . . . . . . . . {n}" for n in range(2, 9))],
    ["# 1 Power", "The uninterruptible power supply (UPS) bridges short cuts.", *FILLER],
    ["## 1.1 Spare parts", "Keep these in stock:", "- a fuse", "- a fan", *FILLER],
    FILLER,
    FILLER,
    ["- a relay", "The last of them is needed whenever the"],
    ["contacts have welded together.", *FILLER],
    ["# 2 Mechanics", "Table 7: Torques", "Fastener\tThread\tTorque", *ROWS[:20]],
    ROWS[20:],
    ["# 3 Service", "Test the UPS yearly.", "## 3.1 Bolts", "Tighten them as in Table 7."],
]


class Book:
    def __init__(self, path):
        with closing(Readers()) as readers:
            info = readers.prepare(path, path.with_name("copy.pdf"), None)
            self.pages = [one.page for one in readers.pages(path, range(1, info.pages + 1))]
        self.outline = info.outline
        self.structure = read_structure(lambda: self.pages, self.outline, len(self.pages))

    def excerpt(self, *numbers):
        excerpt, pages = copy(self), [self.pages[number - 1] for number in numbers]
        excerpt.structure = read_structure(lambda: pages, self.outline, len(self.pages))
        return excerpt

    def segment(self, page, words):
        text = self.pages[page - 1].text
        return next(
            i
            for i, one in enumerate(self.structure.segments)
            if one["page"] == page and words in text[one["start"] : one["end"]]
        )

    def lenders(self, page, words):
        """{(page, reason)} for the segment that holds these words."""
        structure, row = self.structure, self.segment(page, words)
        ties = slice(*structure.ties.borders[row : row + 2])
        pages = structure.segments["page"][structure.ties.lenders[ties]].tolist()
        reasons = [structure.reasons[reason] for reason in structure.ties.reasons[ties]]
        return set(zip(pages, reasons, strict=True))

    def ties_across_pages(self):
        """{(borrower's page, lender's page, reason)}"""
        ties, pages = self.structure.ties, self.structure.segments["page"]
        found = zip(pages[ties.borrowers()], pages[ties.lenders], ties.reasons, strict=True)
        return {(a, b, self.structure.reasons[reason]) for a, b, reason in found if a != b}


@pytest.fixture(scope="module", params=["outline", "type"])
def book(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("book") / "book.pdf"
    return Book(write_book(path, PAGES, outline=request.param == "outline", header="Acme guide"))


def test_a_list_borrows_its_heading_three_pages_back(book):
    assert (3, "section heading") in book.lenders(6, "a relay")
    path = book.structure.section_path(book.segment(6, "a relay"))
    assert path == ("1 Power", "1.1 Spare parts")


def test_a_new_chapter_borrows_nothing_from_the_last(book):
    assert min(page for page, _ in book.lenders(8, "Fastener")) == 8


def test_a_broken_sentence_is_tied_both_ways_past_the_margins(book):
    assert (6, "sentence continues") in book.lenders(7, "contacts")
    assert (7, "sentence continues") in book.lenders(6, "whenever")


def test_rows_overleaf_borrow_the_header(book):
    assert (8, "table header") in book.lenders(9, "Bolt 33")


def test_an_abbreviation_borrows_its_definition_from_another_chapter(book):
    assert (2, "defines UPS") in book.lenders(10, "yearly")
    assert book.structure.clues["defines UPS"] == ["power", "suppli", "uninterrupt"]


def test_a_reference_and_its_target_lend_to_each_other(book):
    assert (8, "cross-reference") in book.lenders(10, "Tighten")
    assert (10, "refers here") in book.lenders(8, "Torques")


def test_margins_and_contents_are_not_running_text(book):
    structure = book.structure
    assert structure.segments["kind"][book.segment(4, "Acme guide")] == Kind.MARGIN
    assert structure.signposts.tolist() == [True] + [False] * 9
    assert structure.folios.tolist() == list(range(101, 111))


def test_every_word_lies_in_exactly_one_segment(book):
    for page in book.pages:
        segments = book.structure.segments[book.structure.segments["page"] == page.number]
        for start, end in page.spans:
            assert ((segments["start"] <= start) & (end <= segments["end"])).sum() == 1


def test_an_excerpt_knows_the_outlines_headings_from_pages_that_it_leaves_out(book):
    excerpt = book.excerpt(2, 6, 7, 9)
    paths = [
        excerpt.structure.section_path(excerpt.segment(*at)) for at in [(6, "relay"), (9, "M")]
    ]
    assert paths == (
        [("1 Power", "1.1 Spare parts"), ("2 Mechanics",)] if book.outline else [(), ()]
    )
    assert (6, "sentence continues") in excerpt.lenders(7, "contacts")
    assert ((2, "section heading") in excerpt.lenders(6, "a relay")) == bool(book.outline)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sets(st.integers(1, len(PAGES)), min_size=1))
def test_an_excerpt_claims_no_tie_between_pages_that_the_whole_lacks(book, numbers):
    excerpt = book.excerpt(*sorted(numbers))
    assert set(excerpt.structure.segments["page"]) == numbers
    if len(numbers) >= REPEATS:  # With fewer, a running header passes for text.
        assert excerpt.ties_across_pages() <= book.ties_across_pages()
