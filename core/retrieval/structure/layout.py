"""Which lines are not the document's running text: margins, footnotes, contents and index."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from core.documents.page import Line, Page

# Running headers and footers stand this near the page's edge, among its outermost lines.
MARGIN_DEPTH = 0.12
MARGIN_LINES = 2
# A margin line repeats on at least this many pages; a short chapter's header has no more.
REPEATS = 3
# Type this much larger or smaller than the body's is of another kind.
LARGER, SMALLER = 1.12, 0.93
# A contents or index page has at least this many entries, and they are this share of its lines.
ENTRIES, ENTRY_SHARE = 5, 0.5

_DIGITS = re.compile(r"\d+")
_LEADER = re.compile(r"(?:\. ?){3}\s*\d{1,4}(?:[,–-] ?\d{1,4})*$|\D, \d{1,4}(?:[,–-] ?\d{1,4})*$")
_LAST_CELL = re.compile(r"[^\W\d][^\t]*\t(\d{1,4})$")
_NOTE_MARK = re.compile(r"\d{1,3}(?![\d.,])|[*†‡§]")
_FOLIO = re.compile(r"\d{1,5}")

Signature = tuple[str | int, int]
"""What a margin line shares with its like on other pages: its words, or how far its number lies
from the page's position; and its height."""


@dataclass(frozen=True)
class Layout:
    """What holds across a document's pages.

    Attributes:
        labels: each surveyed page's label, by its number.
        folios: likewise the number printed in its margin, or 0.
    """

    last_page: int
    labels: dict[int, str]
    folios: dict[int, int]
    body_size: float
    repeated: frozenset[Signature]

    def is_margin(self, page: Page, line: Line) -> bool:
        """Whether the line is a running header or footer. A repeated slide title is not."""
        return line.size < self.body_size * LARGER and not self.repeated.isdisjoint(
            _signatures(page, line)
        )

    def first_footnote(self, page: Page, lines: list[Line]) -> int:
        """The position in `lines` where footnotes begin: a mark, then small type to the end."""
        first = len(lines)
        for position in reversed(range(1, len(lines))):
            line = lines[position]
            if line.size > self.body_size * SMALLER or line.box[1] < 0.6:
                break
            if _NOTE_MARK.match(page.text, line.start) and not line.mono:
                first = position
        return first

    def is_contents(self, page: Page) -> bool:
        """Whether the page is part of a table of contents or an index."""
        texts = [page.text[line.start : line.end] for line in page.lines]
        ends = [text[-200:] for text in texts if text[-1:].isdigit()]
        led = sum(self._names_a_page(_LEADER.search(end[-60:])) for end in ends)
        # Without leaders, only rising page numbers tell a contents page from a table.
        numbers = [int(found[1]) for end in ends if (found := _LAST_CELL.search(end))]
        rising = all(a <= b <= self.last_page for a, b in pairwise(numbers))
        entries = led + (len(numbers) if rising and len(set(numbers)) > 2 else 0)
        return entries >= max(ENTRIES, ENTRY_SHARE * len(texts))

    def _names_a_page(self, found: re.Match[str] | None) -> bool:
        return bool(found and all(int(n) <= self.last_page for n in _DIGITS.findall(found[0])))


def read_layout(pages: Iterable[Page], last_page: int) -> Layout:
    """Survey some or all of a document's pages in one pass."""
    sizes: Counter[float] = Counter()
    labels, marks = {}, []
    for page in pages:
        labels[page.number] = page.label
        for line in page.lines:
            sizes[round(line.size, 1)] += line.end - line.start
        outermost = page.lines[:MARGIN_LINES] + page.lines[-MARGIN_LINES:]
        marks.append({mark for line in outermost for mark in _signatures(page, line)})
    seen = Counter(mark for on_page in marks for mark in on_page)
    repeated = frozenset(mark for mark, times in seen.items() if times >= REPEATS)
    folios = {
        number: max(
            (number + mark for mark, _ in on_page & repeated if isinstance(mark, int)),
            default=int(label) if _FOLIO.fullmatch(label) else 0,
        )
        for (number, label), on_page in zip(labels.items(), marks, strict=True)
    }
    return Layout(
        last_page, labels, folios, max(sizes, key=sizes.__getitem__, default=0.0), repeated
    )


def _signatures(page: Page, line: Line) -> list[Signature]:
    middle = (line.box[1] + line.box[3]) / 2
    inner = MARGIN_DEPTH < middle < 1 - MARGIN_DEPTH
    if inner and line is not page.lines[-1]:
        return []
    words = page.text[line.start : line.end].split()
    offsets = [int(end) - page.number for end in words[:1] + words[-1:] if _FOLIO.fullmatch(end)]
    if inner:  # Printed web pages put the page number wherever the text ends.
        return [(offset, -1) for offset in offsets if len(words) == 1]
    height = round(middle * 100)
    return [(_DIGITS.sub("#", " ".join(words)), height), *((offset, height) for offset in offsets)]
