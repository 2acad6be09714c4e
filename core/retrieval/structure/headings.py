"""Finds a page's headings: those that the outline names, and others by their type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.documents.page import Line, OutlineEntry, Page
from core.retrieval.structure.layout import LARGER, Layout

# Headings known only by their type rank below every outline level, and among themselves by size.
BY_TYPE = 1000
LONGEST_WORDS = 14
MOST_LINES = 3

_LABELS = {"note", "notes", "warning", "caution", "important", "tip", "danger", "notice", "example"}
_NOT_LETTERS = re.compile(r"[\W\d_]+")
# What the page may print before an outline's title: "Appendix B", "IV."
_PREFIX = re.compile(r"(?:appendix|annex|chapter|part|section|item|note)?(?:.?|[ivx]+)")
_NUMBER = re.compile(r"^(?:\d+|[A-Z])(?:\.\d+)*\.?\s")


@dataclass(frozen=True)
class Heading:
    """A heading that takes `count` lines from position `line`; none if only the outline has it."""

    line: int
    count: int
    title: str
    level: int


def find_headings(
    page: Page, lines: Sequence[Line], entries: Sequence[OutlineEntry], layout: Layout
) -> list[Heading]:
    """The headings among `lines`, in order. `entries` are the outline's for this page."""
    texts = [" ".join(page.text[line.start : line.end].split()) for line in lines]
    headings: list[Heading] = []
    taken: set[int] = set()
    letters = list(map(_letters, texts)) if entries else []
    for entry in entries:
        heading = _place(entry, lines, texts, letters, taken)
        headings.append(heading)
        taken.update(range(heading.line, heading.line + heading.count))
    position = 0
    while position < len(lines):
        count = _same_style(lines, position)
        positions = range(position, position + count)
        title = " ".join(texts[position : position + count])
        if taken.isdisjoint(positions) and _stands_out(page, lines, positions, title, layout):
            headings.append(Heading(position, count, title, _level(lines[position], title)))
        position += count
    return sorted(headings, key=lambda heading: (heading.line, heading.count))


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.casefold())


def _place(
    entry: OutlineEntry,
    lines: Sequence[Line],
    texts: list[str],
    letters: list[str],
    taken: set[int],
) -> Heading:
    """The lines that print an outline entry's title, else the spot that it points to."""
    wanted = _letters(_NUMBER.sub("", entry.title, count=1))
    found = []
    for first in range(len(lines) if wanted else 0):
        for count in range(1, MOST_LINES + 1):
            printed = "".join(letters[first : first + count])
            if printed.endswith(wanted) and _PREFIX.fullmatch(printed.removesuffix(wanted)):
                if taken.isdisjoint(range(first, first + count)):
                    away = 0 if entry.top is None else abs(lines[first].box[1] - entry.top)
                    found.append((round(away, 1), -lines[first].size, count, first))
                break
    if found:
        *_, count, first = min(found)
        return Heading(first, count, " ".join(texts[first : first + count]), entry.level)
    below = (i for i, line in enumerate(lines) if line.box[3] > (entry.top or 0))
    return Heading(next(below, len(lines)), 0, entry.title, entry.level)


def _same_style(lines: Sequence[Line], first: int) -> int:
    """How many lines from `first` belong to one paragraph and have one type."""
    styles = ((line.block, line.bold, round(line.size)) for line in lines[first:])
    style = next(styles)
    return next((i for i, other in enumerate(styles, 1) if other != style), len(lines) - first)


def _stands_out(
    page: Page, lines: Sequence[Line], positions: range, title: str, layout: Layout
) -> bool:
    line = lines[positions[0]]
    if not line.bold and line.size < layout.body_size * LARGER:
        return False
    if (
        len(positions) > MOST_LINES
        or len(title.split()) > LONGEST_WORDS
        or len(_letters(title)) < 3
    ):
        return False
    cells = _NUMBER.sub("", page.text[line.start : lines[positions[-1]].end], count=1)
    if "\t" in cells or line.mono or title.endswith((".", ",", ";")) or title[0].islower():
        return False
    # OCR gives only rough sizes.
    if line.size >= layout.body_size * (LARGER**3 if page.ocr else LARGER):
        return True
    opens_paragraph = positions[0] == 0 or lines[positions[0] - 1].block != line.block
    # Bold words such as "Note", or "Current assets" among a table's rows, only label what follows.
    after = positions[-1] + 1
    sides = (lines[max(positions[0] - 2, 0) : positions[0]], lines[after : after + 2])
    among_rows = all(any("\t" in page.text[row.start : row.end] for row in side) for side in sides)
    label = title.lower().rstrip(":") in _LABELS or (among_rows and not _NUMBER.match(title))
    return line.bold and not label and opens_paragraph and line.size >= layout.body_size / LARGER


def _level(line: Line, title: str) -> int:
    """Larger type ranks higher; at one size, capitals and fewer section digits do."""
    number = _NUMBER.match(title)
    depth = number[0].rstrip(". ").count(".") if number else 5 - title.isupper()
    return BY_TYPE + 10 * max(0, 100 - round(line.size)) + min(depth, 9)
