"""Cuts a page into the pieces worth quoting whole: sentences, table rows and lines of code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from core.answering.answer import Citation
from core.documents.page import Box, Line, Page
from core.retrieval.results import Passage
from core.retrieval.structure.prose import opens_item, sentence_starts
from core.retrieval.terms import FUNCTION_WORDS, index_terms

# Text without punctuation is cut at a line end once it is this long.
LONGEST_STATEMENT = 400
# A line that stops this far short of its paragraph's edge, as a share of the width, did not wrap.
RAGGED_EDGE = 0.2
# A line this wide, as a share of the page, is running text rather than a label.
PROSE_WIDTH = 0.5

_FINISHED = re.compile(r"[.!?。！？][)”’\"']*$")
_FUNCTION_TERMS = frozenset(index_terms(" ".join(FUNCTION_WORDS)))


@dataclass(frozen=True)
class Statement:
    """`page.text[start:end]`, in the paragraph that `opening` is the first line of."""

    page: Page
    start: int
    end: int
    opening: Line

    @property
    def cells(self) -> list[str]:
        """Just one, unless it is a row."""
        return [
            " ".join(cell.split()) for cell in self.page.text[self.start : self.end].split("\t")
        ]

    @property
    def text(self) -> str:
        """On one line, with a bar between the cells of a row."""
        return " | ".join(self.cells)

    @property
    def is_row(self) -> bool:
        return _is_row(self.page, self.opening)

    @property
    def is_item(self) -> bool:
        return opens_item(self.page.text, self.opening.start)

    @property
    def is_finished(self) -> bool:
        """Whether it ends as a sentence does."""
        return bool(_FINISHED.search(self.text))

    def distance(self, passage: Passage) -> int:
        """Characters between the two; below zero by as many as they share."""
        return max(self.start, passage.start) - min(self.end, passage.end)

    def follows(self, other: "Statement") -> bool:
        """Whether it comes straight after `other` on the same page."""
        return self.page is other.page and not self.page.text[other.end : self.start].strip()


def split_statements(page: Page) -> list[Statement]:
    """The page's statements in reading order. Together they hold every word."""
    return [
        Statement(page, start, end, lines[0])
        for lines in _paragraphs(page)
        for start, end in _sentences(page.text, lines)
    ]


def content_terms(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    return set(index_terms(text)) - _FUNCTION_TERMS


def join_statements(statements: Sequence[Statement]) -> str:
    """One page's statements, a paragraph a line, with "…" where prose is left out."""
    text = [statement.text for statement in statements[:1]]
    for above, below in pairwise(statements):
        text.append(" " if above.opening is below.opening else "\n")
        listed = below.start == below.opening.start and (below.is_row or below.is_item)
        text += [below.text] if below.follows(above) or listed else ["… ", below.text]
    return "".join(text)


def cite(number: int, doc: str, page: Page, statements: Sequence[Statement]) -> Citation:
    """The citation of some of a page's statements, given in reading order."""
    words = [word for each in statements[:1] for word in page.text[each.start : each.end].split()]
    for above, below in pairwise(statements):
        words += ([] if below.follows(above) else ["…"]) + page.text[
            below.start : below.end
        ].split()
    boxes = tuple(box for statement in statements for box in _line_boxes(statement))
    return Citation(number, doc, page.number, page.label, " ".join(words), boxes)


def _line_boxes(statement: Statement) -> Iterator[Box]:
    """A box for each printed line, on the page as displayed."""
    page = statement.page
    for line in page.lines:
        start, end = max(line.start, statement.start), min(line.end, statement.end)
        if start < end and len(words := page.boxes[page.words_in(start, end)]):
            corners = (*words[:, :2].min(axis=0), *words[:, 2:].max(axis=0))
            x0, y0, x1, y1 = (round(float(value), 4) for value in corners)
            yield x0, y0, x1, y1


def _paragraphs(page: Page) -> Iterator[list[Line]]:
    """Runs of lines that wrap into one another."""
    edges: dict[int, float] = {}
    for line in page.lines:
        edges[line.block] = max(edges.get(line.block, 0), line.box[2])
    run = list(page.lines[:1])
    for above, below in pairwise(page.lines):
        if not _wraps(page, run[0], above, below, edges[above.block]):
            yield run
            run = []
        run.append(below)
    if run:
        yield run


def _wraps(page: Page, opening: Line, above: Line, below: Line, edge: float) -> bool:
    """Whether `below` goes on from `above`, whose block reaches as far right as `edge`."""
    ending, start = page.text[above.end - 1], page.text[below.start]
    if above.end == below.start and start.islower():
        return True  # The line's end broke a word.
    opens = _is_row(page, below) or opens_item(page.text, below.start)
    if opens or above.bold != below.bold or (above.mono and (below.mono or start.isupper())):
        return False
    left, _, right, _ = above.box
    full = edge - right <= RAGGED_EDGE * (edge - left)
    if above.block == below.block and (full or _is_row(page, opening)):
        return True
    # A change of typeface can open a block in mid-sentence.
    unfinished = (ending.islower() or ending == ",") and not start.isupper()
    return unfinished and right - left >= PROSE_WIDTH and not _is_row(page, above)


def _is_row(page: Page, line: Line) -> bool:
    return "\t" in page.text[line.start : line.end]


def _sentences(text: str, lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    first, last = lines[0].start, lines[-1].end
    # A row is kept whole up to its last cell.
    body = max(first, text.rfind("\t", first, last))
    for start, end in pairwise([first, *sentence_starts(text, body, last), last]):
        end = start + len(text[start:end].rstrip())
        while end - start > LONGEST_STATEMENT:
            limit = start + LONGEST_STATEMENT
            gaps = (text.rfind(gap, start + LONGEST_STATEMENT // 2, limit) for gap in ";,\n ")
            cut = next((gap + 1 for gap in gaps if gap > 0), limit)
            yield start, cut
            start = cut + text[cut].isspace()
        if start < end:
            yield start, end
