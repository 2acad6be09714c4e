import re

import numpy as np
import pymupdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.answering.asking import WEAK
from core.answering.quoting import NO_HITS, NO_TEXT, quote_answer
from core.answering.statements import LONGEST_STATEMENT, split_statements
from core.answering.surroundings import Surroundings
from core.documents.page import Line, Page
from core.retrieval.results import Hit, SearchOptions, SearchResult
from core.sample import EXAMPLES, SAMPLE_NAME


def answer(library, query, **options):
    *_, last = library.ask(query, SearchOptions(**options))
    return last


def page_of(*lines, number=1):
    """Each line is a block. Leading spaces indent it, * makes it bold and $ makes it code."""
    text, laid_out = "", []
    for block, line in enumerate(lines):
        words = line.lstrip(" *$")
        left, top = 0.1 + 0.02 * (len(line) - len(line.lstrip(" "))), 0.2 + 0.02 * block
        box = left, top, min(left + 0.01 * len(words), 0.9), top + 0.01
        span = len(text), len(text) + len(words)
        laid_out.append(Line(*span, box, 10, line[0] == "*", line[0] == "$", block))
        text += words + "\n"
    spans = np.array([word.span() for word in re.finditer(r"\S+", text)], np.int32)
    boxes = np.zeros((len(spans), 4), np.float32)
    return Page(number, str(number), 612, 792, text, spans, boxes, tuple(laid_out))


def test_a_row_is_quoted_under_its_header_from_the_page_before(sample_library):
    example = EXAMPLES[0]
    found = answer(sample_library, example.question)
    title, header, row = found.text.split("\n")[:3]
    assert title == f"{SAMPLE_NAME} › 5.2 Reassembly:"
    assert header.startswith("Fastener | Thread | Spanner | Tightening torque [")
    assert row.startswith("Sleeve gland nut | M30 | 36 mm | 3.5 Nm")
    assert found.citations[0].page == example.page
    assert found.citations[int(header[-2]) - 1].page == example.context_page
    assert (found.model, found.notice) == (None, None)


def test_a_pronoun_is_quoted_with_what_it_means(sample_library):
    text = answer(sample_library, EXAMPLES[1].question).text
    assert re.search(r"Screw the expansion vessel.* \[\d\]\nIt must be charged to 2.4 bar", text)


def test_an_abbreviation_is_quoted_with_its_definition(sample_library):
    text = answer(sample_library, EXAMPLES[2].question).text
    assert "By default the SRF runs for 45 seconds every three hours." in text
    assert "This is called standby recirculation flush (SRF)." in text


@pytest.mark.parametrize("query", [*(each.question for each in EXAMPLES), "E-204", "warranty"])
def test_every_mark_has_a_citation_whose_boxes_hold_its_words(sample_library, query):
    found = answer(sample_library, query)
    marks = {int(number) for number in re.findall(r" \[(\d+)\]$", found.text, re.MULTILINE)}
    assert sorted(marks) == [cited.number for cited in found.citations]
    assert len(found.text) < 1000
    with pymupdf.open(sample_library.file(SAMPLE_NAME)) as pdf:
        for cited in found.citations:
            page = pdf[cited.page - 1]
            scale = pymupdf.Matrix(page.rect.width, page.rect.height)
            boxed = [
                word[4]
                for word in page.get_text("words")
                if any(
                    (pymupdf.Rect(word[:4]).tl + pymupdf.Rect(word[:4]).br) / 2
                    in pymupdf.Rect(box) * scale
                    for box in cited.boxes
                )
            ]
            assert sorted(boxed) == sorted(cited.quote.replace(" … ", " ").split())


def test_weak_evidence_is_said_to_be_weak(sample_library):
    found = answer(sample_library, "Who won the 1998 football world cup?")
    assert found.notice == WEAK
    assert found.text.startswith(f"Only a weak match, in {SAMPLE_NAME}")


def test_each_of_two_manuals_is_named(library, make_pdf):
    for name, volts in ("mk1.pdf", 12), ("mk2.pdf", 24):
        library.add(make_pdf(name, f"The motor runs on {volts} volts."))
    library.wait()
    paragraphs = answer(library, "What voltage does the motor run on?").text.split("\n\n")
    assert {re.search(r"(mk\d)\.pdf:\n.* (\d+) volts", each).groups() for each in paragraphs} == {
        ("mk1", "12"),
        ("mk2", "24"),
    }


def test_a_page_without_text_is_still_cited(library, make_pdf):
    library.add(make_pdf("drawing.pdf", ""))
    library.wait()
    hit = Hit("drawing.pdf", 1, "1", 0.7, "", (), (), (), (), (), (1, 1))
    found = quote_answer(library, SearchResult("valve", ("valve",), (hit,), weak=False))
    assert found.text == f"drawing.pdf:\n{NO_TEXT} [1]"
    assert [(cited.page, cited.quote) for cited in found.citations] == [(1, "")]
    assert quote_answer(library, SearchResult("valve", (), (), weak=True)).text == NO_HITS


def test_sentences_end_where_a_reader_would_end_them():
    sentences = [
        "1. Dr. J. Smith sold it in the U.S. Virgin Islands (see p. 12).",
        "Set ARG1 ... ARG9 to 2.5, e.g. With care!",
        "“Done?”",
        "終わりです。",
        "次へ。",
    ]
    page = page_of(" ".join(sentences[:4]) + sentences[4])
    assert [statement.text for statement in split_statements(page)] == sentences


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["a ", "B. ", "c\t", "- ", "d: ", "漢。", "x" * 450]), max_size=6
        ).map(lambda words: "".join(words) + "e"),
        min_size=1,
        max_size=6,
    )
)
def test_statements_hold_the_whole_page_once_and_each_can_be_completed(lines):
    page = page_of(*lines)
    around = Surroundings([page])
    pieces = [page.text[each.start : each.end] for each in around.statements]
    assert "".join("".join(pieces).split()) == "".join(page.text.split())
    assert all(piece.strip() and len(piece) <= LONGEST_STATEMENT for piece in pieces)
    for index in range(len(pieces)):
        assert index in around.completed(index)
        assert around.lead(index) in (None, *range(index))


@pytest.mark.parametrize(
    ("before", "lines", "expected"),
    [
        (["A stop.", "The limit is set by"], ["the >red dial.", "More."], ["The limit is set by"]),
        (["To reset it, >type:"], ["$reset --all", "More."], ["reset --all"]),
        (["*Part\tSize", "Nut\t4"], ["Bolt\t6", ">Pin\t2", "Cap\t9"], ["Part | Size"]),
        (["Debt is as follows.", "2021\t2020"], ["Notes\t8\t9", ">Other\t7\t8"], ["2021 | 2020"]),
        (["Speeds:", "0\t30 kHz"], ["1\t125 kHz", ">2\t250 kHz"], ["Speeds:"]),
        (["You will need:", "- a torch"], ["- a rag", "- a >spanner"], ["You will need:"]),
        (["--force", "  Skips the check."], ["  Use it with >care."], ["--force"]),
        (["Nut\t4"], ["Bolt\t6", ">Pin\t2"], []),
    ],
)
def test_what_a_statement_depends_on_is_found_over_a_page_break(before, lines, expected):
    pages = page_of(*before), page_of(*lines, number=2)
    around = Surroundings(pages)
    texts = [statement.text for statement in around.statements]
    index = next(i for i, text in enumerate(texts) if ">" in text)
    needed = {around.lead(index), *around.completed(index)} - {None, index}
    assert [texts[i] for i in sorted(needed)] == expected


def test_another_row_of_the_table_is_not_offered_beside_the_one_asked_for(sample_library):
    *_, answer = sample_library.ask(EXAMPLES[0].question, SearchOptions())
    assert "3.5 Nm" in answer.text
    assert answer.text.count(" Nm") == 1
