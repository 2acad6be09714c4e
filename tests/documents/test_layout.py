"""Rows, paragraphs and reading order."""

from collections import Counter

import pymupdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.documents.composing import Sheet, compose
from core.documents.runs import Run, Word, upright
from tests.documents.making import (
    LEFT,
    LINES,
    RIGHT,
    column,
    lines_of,
    new_page,
    paragraphs_of,
    read,
    write,
)

TABLE = [
    ("Part", "Material", "Torque"),
    ("Hinge", "Brass", "2 Nm"),
    ("Foot", "Steel", "16 Nm"),
    ("Plug", "Nylon", "5 Nm"),
    ("Union", "Copper", "22 Nm"),
]


@pytest.mark.parametrize("stored", ["in order", "right first", "line by line"])
def test_columns_are_read_one_after_the_other(stored):
    page = new_page(440)
    write(page, ["Two hundred years of trade in a small port"], x=100, y=56, fontsize=13)
    sides = [(40, column(LEFT)), (230, column(RIGHT))]
    pieces = [(x, 80 + 14 * i, line) for x, lines in sides for i, line in enumerate(lines)]
    order = {
        "in order": lambda p: 0,
        "right first": lambda p: -p[0],
        "line by line": lambda p: p[1],
    }
    for x, y, line in sorted(pieces, key=order[stored]):
        page.insert_text((x, y), line)
    assert paragraphs_of(read(page))[1:] == [LEFT, RIGHT]


@pytest.mark.parametrize("by_columns", [False, True])
def test_a_table_row_is_one_line(by_columns):
    page = new_page()
    cells = [(r, c, text) for r, row in enumerate(TABLE) for c, text in enumerate(row)]
    for r, c, text in sorted(cells, key=lambda cell: cell[by_columns]):
        page.insert_text((40 + 110 * c, 80 + 20 * r), text)
    assert lines_of(read(page)) == ["\t".join(row) for row in TABLE]


def test_wrapped_cells_stay_in_their_row():
    page = new_page()
    for y, code in ((80, "E-1"), (120, "E-2")):
        write(page, [code], y=y + 7)
        write(page, ["The pump runs but no", "water comes out"], x=90, y=y)
        write(page, ["Fill the tank and then", "prime the pump"], x=240, y=y)
    row = "\tThe pump runs but no water comes out\tFill the tank and then prime the pump"
    assert lines_of(read(page)) == ["E-1" + row, "E-2" + row]


def test_a_term_shares_a_block_with_its_description():
    page = new_page()
    for y, term in ((80, "--force"), (108, "--quiet")):
        write(page, [term], y=y, fontname="cour")
        write(page, ["Changes what the program does when", "it meets an error."], x=130, y=y)
    description = "\tChanges what the program does when it meets an error."
    assert paragraphs_of(read(page)) == ["--force" + description, "--quiet" + description]


def test_a_paragraph_beside_a_box_is_not_a_table_row():
    page = write(new_page(440), column(LEFT))
    write(page, ["Exports by year"], x=260, fontname="hebo")
    assert paragraphs_of(read(page)) == [LEFT, "Exports by year"]


def test_a_currency_sign_stays_with_its_amount():
    page = new_page()
    for x, text in ((40, "Net sales"), (200, "$"), (240, "1,920")):
        write(page, [text], x=x)
    assert lines_of(read(page)) == ["Net sales\t$ 1,920"]


def test_stretched_spaces_are_not_cells():
    page, x = new_page(), 40
    for word in ("necessary", "for", "repairing", "boilers"):
        write(page, [word], x=x)
        x += pymupdf.get_text_length(word) + 14
    assert lines_of(read(page)) == ["necessary for repairing boilers"]


def test_headings_paragraphs_lists_and_code():
    page = new_page(height=400)
    write(page, ["Draining"], y=70, fontname="hebo", fontsize=14)
    write(page, ["Open the lowest tap in the house and wait", "until it stops."], y=90)
    write(page, ["Then undo the plug under the pump and", "keep it safe."], y=118)
    for y in (152, 166):
        write(write(page, ["·"], y=y), ["check the seals"], x=58, y=y)
    write(page, ["drain --all", "exit"], y=190, fontname="cour")
    result = read(page)
    assert paragraphs_of(result) == [
        "Draining",
        "Open the lowest tap in the house and wait until it stops.",
        "Then undo the plug under the pump and keep it safe.",
        "· check the seals",
        "· check the seals",
        "drain --all exit",
    ]
    styles = [(line.size, line.bold, line.mono) for line in result.lines]
    assert [styles[0], styles[1], styles[-1]] == [(14, 1, 0), (11, 0, 0), (11, 0, 1)]


def test_header_title_and_footer_take_their_places_wherever_they_are_stored():
    page = write(write(new_page(), ["Page 7"], x=330, y=285), y=110)
    write(page, ["Winter care"], fontsize=16)
    write(write(page, ["Chapter 2"], x=300, y=25), ["Boiler manual"], y=25)
    assert lines_of(read(page)) == ["Boiler manual\tChapter 2", "Winter care", *LINES, "Page 7"]


def test_a_stamp_in_the_margin_neither_opens_nor_ends_the_page():
    page = new_page()
    page.insert_text((20, 200), "DRAFT COPY", rotate=90)
    write(page, pitch=40)
    lines = lines_of(read(page))
    assert "DRAFT COPY" in lines[1:-1]


def test_right_to_left_rows_start_at_the_right():
    page = new_page()
    writer = pymupdf.TextWriter(page.rect)
    for x, text in ((60, "פליז"), (300, "שסתום")):
        writer.append((x, 100), text[::-1])
    writer.write_text(page)
    assert lines_of(read(page)) == ["שסתום\tפליז"]


@st.composite
def runs(draw):
    x, y = draw(st.integers(0, 8)) * 45, draw(st.integers(0, 60)) * 6
    size, turn = draw(st.sampled_from([6, 10, 10, 18])), draw(st.sampled_from([0, 0, 0, 1, 2, 3]))
    words = []
    for text in draw(st.lists(st.sampled_from(["pump", "Oil.", "7", "水", "שלום"]), min_size=1)):
        box = upright((x, y, x + 2 * size, y + size), -turn, 400, 400)
        words.append(Word(text, box, x, x + 2 * size))
        x += 2.3 * size
    return Run(words, y, y + size, size, turn)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(runs(), max_size=40), st.integers(0, 3))
def test_any_layout_keeps_every_word_once_in_exactly_one_line(scattered, turn):
    page = compose(Sheet(1, "1", 400, 400, turn), scattered)
    words = [page.text[start:end] for start, end in page.spans]
    assert Counter(words) == Counter(word.text for run in scattered for word in run.words)
    rows = [page.words_in(line.start, line.end) for line in page.lines]
    assert [word for row in rows for word in words[row]] == words
    assert page.boxes.shape == (len(words), 4) and ((page.boxes >= 0) & (page.boxes <= 1)).all()
