"""Cuts a page into the pieces worth quoting whole: sentences, table rows and lines of code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from core.answering.answer import Citation
from core.documents.page import Box, Line, Page
from core.retrieval.results import Passage

# Text without punctuation is cut at a line end once it is this long.
LONGEST_STATEMENT = 400
# A line that stops this far short of its paragraph's edge, as a share of the width, did not wrap.
RAGGED_EDGE = 0.2

_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b[a-z]\.[a-z])(?<!\b(?:No|Mr|Ms|Dr|vs|cf|al|Co|St))
        (?<!\b(?:Fig|Inc|Mrs|Sec|Vol|Ltd))(?<!^\d)(?<!^\d\d)
        (?:[.!?][)”’"']*(?=\s+[^\sa-z.])|[。！？])""",
    re.VERBOSE,
)
_BULLET = re.compile(r"[•◦▪■●‣∗–*-]\s|\(?\w{1,2}[.)]\s")


@dataclass(frozen=True)
class Statement:
    """`Page.text[start:end]`. Statements of one paragraph share a `paragraph`."""

    start: int
    end: int
    paragraph: int

    def distance(self, passage: Passage) -> int:
        """Characters between the two; below zero by as many as they share."""
        return max(self.start, passage.start) - min(self.end, passage.end)


def split_statements(page: Page) -> list[Statement]:
    """The page's statements in reading order. Together they hold every word."""
    return [
        Statement(start, end, number)
        for number, lines in enumerate(_paragraphs(page))
        for start, end in _sentences(page.text, lines)
    ]


def readable(text: str) -> str:
    """A stretch of `Page.text` on one line, with a bar between the cells of a row."""
    return " ".join(text.replace("\t", " | ").split())


def cite(number: int, doc: str, page: Page, start: int, end: int) -> Citation:
    """The citation of `page.text[start:end]`."""
    quote = readable(page.text[start:end])
    return Citation(number, doc, page.number, page.label, quote, _line_boxes(page, start, end))


def _line_boxes(page: Page, start: int, end: int) -> tuple[Box, ...]:
    """A box for each printed line of `page.text[start:end]`, on the page as displayed."""
    found = []
    for line in re.finditer(r"[^\n]+", page.text[start:end]):
        words = page.boxes[page.words_in(start + line.start(), start + line.end())]
        if len(words):
            (x0, y0), (x1, y1) = words[:, :2].min(axis=0), words[:, 2:].max(axis=0)
            found.append((float(x0), float(y0), float(x1), float(y1)))
    return tuple(found)


def _paragraphs(page: Page) -> Iterator[list[Line]]:
    """Runs of lines that wrap into one another."""
    edges: dict[int, float] = {}
    for line in page.lines:
        edges[line.block] = max(edges.get(line.block, 0), line.box[2])
    run = list(page.lines[:1])
    for above, below in pairwise(page.lines):
        if not _wraps(page.text, above, below, edges[above.block]):
            yield run
            run = []
        run.append(below)
    if run:
        yield run


def _wraps(text: str, above: Line, below: Line, edge: float) -> bool:
    following = text[below.start : below.end]
    if above.end == below.start:
        return True
    if "\t" in following or _BULLET.match(following) or (above.mono and below.mono):
        return False
    short = edge - above.box[2] > RAGGED_EDGE * (edge - above.box[0])
    return above.block == below.block and above.bold == below.bold and not short


def _sentences(text: str, lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    first, last = lines[0].start, lines[-1].end
    ends = [first + end.end() for end in _SENTENCE_END.finditer(text[first:last])]
    for start, end in pairwise([first, *ends, last]):
        start = end - len(text[start:end].lstrip())
        while end - start > LONGEST_STATEMENT:
            limit = start + LONGEST_STATEMENT
            cut = next(
                (at for gap in "\n " if (at := text.rfind(gap, start + 1, limit)) > 0), limit
            )
            yield start, cut
            start = cut + text[cut].isspace()
        if start < end:
            yield start, end
