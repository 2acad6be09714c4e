"""Words and their boxes, from a text layer."""

import unicodedata

import pymupdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.documents.characters import clean
from tests.documents.making import (
    LINES,
    box_of,
    lines_of,
    needs_ocr,
    new_page,
    picture_of,
    read,
    red_box,
    reopened,
    write,
)


def typeset(text, width=400):
    """MuPDF's own text shaping, which brings fonts for every script."""
    page = new_page(width)
    page.insert_htmlbox((40, 60, width - 40, 280), text)
    return page


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("cropped", [False, True])
def test_a_box_is_where_the_word_shows(rotation, cropped):
    page = write(write(new_page()), ["Beacon"], x=250, y=200, color=(1, 0, 0))
    if cropped:
        page.set_cropbox((30, 50, 380, 260))
    page.set_rotation(rotation)
    result = read(page)
    assert box_of(result, "Beacon") == pytest.approx(red_box(picture_of(page)), abs=0.025)
    assert (result.width, result.height) == (page.rect.width, page.rect.height)
    assert lines_of(result) == [*LINES, "Beacon"]
    tops = [line.box[1] for line in result.lines]
    assert tops == sorted(tops)


def test_a_sideways_table_reads_upright():
    page = new_page()
    for x, row in ((100, ("Bolt", "18 Nm")), (120, ("Washer", "4 Nm"))):
        for y, cell in zip((250, 120), row, strict=True):
            page.insert_text((x, y), cell, rotate=90)
    assert lines_of(read(page)) == ["Bolt\t18 Nm", "Washer\t4 Nm"]


def test_text_outside_the_crop_box_is_left_out():
    page = write(write(new_page()), ["printer's mark"], y=290)
    page.set_cropbox((0, 0, 400, 250))
    assert lines_of(read(page)) == list(LINES)


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("par-", "allel", "parallel"),
        ("read-", "only", "read-only"),
        ("read-", "able", "readable"),
        ("RS-", "232", "RS-232"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("state-of-", "the-art", "state-of-the-art"),
        ("spin-", "lock or spin-lock", "spin-lock or"),
        ("pre-", "and post-war", "pre-\nand"),
    ],
)
def test_a_word_broken_by_a_line_end(end, start, joined):
    result = read(write(new_page(), [f"All these things are {end}", f"{start} in the end."]))
    assert f"are {joined} " in result.text
    assert len(result.lines) == 2


def test_each_half_of_a_broken_word_keeps_its_box():
    result = read(write(new_page(), ["All these lines are par-", "allel in the end."]))
    start = result.text.index("parallel")
    first, second = result.boxes[result.words_in(start, start + 8)]
    assert second[1] > first[1] and second[2] < first[0]


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("e\ufb03cient \ufb01le", "efficient file"),
        ("H¨ulle caf´e", "Hülle café"),
        ("Bluetooth™", "Bluetooth"),
        ("3½ in, 10⁶ Pa, 4 m²", "3 1⁄2 in, 10^6 Pa, 4 m2"),
        ("ＡＢＣ１２", "ABC12"),
        ("a\x1b[31m\u202eb\x00", "a[31mb"),
    ],
)
def test_cleaning(raw, cleaned):
    assert clean(raw) == cleaned


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text())
def test_clean_text_is_normalised_and_printable(text):
    cleaned = clean(text)
    assert cleaned.isprintable() and unicodedata.is_normalized("NFKC", cleaned)


def test_superscripts_stay_out_of_their_words():
    page = new_page()
    for y, text in ((80, "as the survey"), (120, "a load of 10")):
        write(page, [text], y=y)
        write(page, ["3"], x=40 + pymupdf.get_text_length(text), y=y - 4, fontsize=7)
    assert lines_of(read(page)) == ["as the survey 3", "a load of 10^3"]


def test_an_underscore_drawn_as_a_rule_is_restored_but_an_underline_is_not():
    page = write(new_page(), ["set max"])
    x = 40 + pymupdf.get_text_length("set max")
    page.draw_line((x + 0.7, 80), (x + 4, 80), width=0.4)
    write(page, ["depth to a limit"], x=x + 4.2)
    write(page, ["a b"], y=120).draw_line((40, 121), (46, 121), width=0.4)
    assert lines_of(read(page)) == ["set max_depth to a limit", "a b"]


def test_shadows_and_invisible_copies_are_read_once():
    page = write(write(new_page()), x=40.8, y=80.8)
    write(page, [line.upper() for line in LINES], fontsize=9, render_mode=3)
    assert lines_of(read(page)) == list(LINES)


@pytest.mark.parametrize(
    "sentence",
    [
        "请在排水之前关闭进水阀门",
        "排水する前に給水バルブを閉じてください",
        "배수하기 전에 급수 밸브를 잠그십시오",
        "Перед сливом закройте впускной клапан",
        "סגור את שסתום הכניסה לפני הניקוז",
    ],
)
def test_other_scripts(sentence):
    page = typeset(sentence)
    assert read(page).text == sentence
    assert not needs_ocr(page)


@pytest.mark.parametrize(
    ("from_the_left", "logical"),
    [
        ("\ufee2\ufedc\ufef4\ufee0\ufecb \ufee1\ufefc\ufeb4\ufedf\ufe8d", "السلام عليكم"),
        ("םימותסש 12 שי Alpha Max םגדב", "בדגם Alpha Max יש 12 שסתומים"),
        ("The greeting םכילע םולש means peace", "The greeting שלום עליכם means peace"),
    ],
)
def test_right_to_left_text_stored_as_it_is_drawn(from_the_left, logical):
    page = new_page()
    writer = pymupdf.TextWriter(page.rect)
    writer.append((100, 100), from_the_left)
    writer.write_text(page)
    assert read(page).text == logical


def test_each_cjk_character_has_a_box_and_lines_join_without_a_space():
    result = read(write(new_page(), ["请在排水之前关闭进", "水阀门"], fontname="china-s"))
    assert result.text == "请在排水之前关闭进水阀门"
    assert len(result.boxes) == 12
    assert result.boxes[1][0] == pytest.approx((40 + 11) / 400, abs=0.002)


def test_vertical_writing_runs_down_and_then_to_the_left():
    page = new_page()
    for x, text in ((300, "排水する前に給水"), (284, "バルブを閉じる")):
        write(page, text, x=x, pitch=11, fontname="japan")
    result = read(page)
    assert result.text == "排水する前に給水バルブを閉じる"
    x0, y0, x1, y1 = box_of(result, "バルブ")
    assert (x0, x1) == pytest.approx((284 / 400, 295 / 400), abs=0.005) and y1 - y0 > 0.1


@pytest.mark.parametrize("has_appearance", [True, False])
def test_a_form_value_joins_its_label(has_appearance):
    page = write(new_page(), ["Company", "Town"], pitch=30)
    field = pymupdf.Widget()
    field.field_type, field.field_name = pymupdf.PDF_WIDGET_TYPE_TEXT, "company"
    field.rect = pymupdf.Rect(140, 68, 340, 84)
    field.field_value, field.text_fontsize = "Marsh Pumps", 11
    widget = page.add_widget(field)
    if not has_appearance:
        page.parent.xref_set_key(widget.xref, "AP", "null")
    assert lines_of(read(page)) == ["Company\tMarsh Pumps", "Town"]


def test_comments_are_read_once_at_their_marks():
    page = write(new_page())
    page.add_text_annot((300, 200), "Ask the plumber")
    page.add_freetext_annot((40, 240, 240, 260), "Checked in March")
    page.add_highlight_annot(page.search_for("gasket")).set_info(content="Order two")
    result = read(page)
    for words in ("Ask the plumber", "Checked in March", "Order two", "gasket"):
        assert result.text.count(words) == 1
    assert box_of(result, "plumber")[:2] == pytest.approx((300 / 400, 200 / 300), abs=0.02)
    assert box_of(result, "Order two") == pytest.approx(box_of(result, "gasket"), abs=0.02)


def test_a_blank_page_is_no_problem_but_a_broken_one_is():
    blank = new_page()
    assert (read(blank).text, read(blank).problem, needs_ocr(blank)) == ("", None, False)
    broken = write(new_page(), ["lost"])
    (xref,) = broken.get_contents()
    broken.parent.update_stream(xref, b"not deflated at all", compress=False)
    broken.parent.xref_set_key(xref, "Filter", "/FlateDecode")
    assert "damaged" in read(reopened(broken)).problem
