"""Cuts a document into segments, the pieces of text that lend and borrow, and into sections."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby, pairwise

from core.documents.page import Box, Line, Link, OutlineEntry, Page
from core.retrieval.structure.headings import BY_TYPE, Heading, find_headings
from core.retrieval.structure.layout import Layout
from core.retrieval.structure.prose import opens_item, sentence_starts
from core.retrieval.terms import LABEL

# About two sentences: short enough to be about one thing, long enough to say it.
SEGMENT_WORDS = 36

# Scanners and converters bookmark every page, which says nothing about sections.
_PAGE_BOOKMARK = re.compile(r"(?:page|slide|scan|image)?[\W_\d]*", re.IGNORECASE)


class Kind(IntEnum):
    """The first four are the running text, in which context flows."""

    PROSE = 0
    HEADING = 1
    ROWS = 2
    ITEMS = 3
    FOOTNOTE = 4
    MARGIN = 5
    CONTENTS = 6


@dataclass(frozen=True, slots=True)
class Segment:
    """`Page.text[start:end]`, or a whole page that has no text.

    Attributes:
        box: around its words, on the page as displayed.
        top, left: where its first line starts, on the upright page.
        section: a position in the list of sections.
    """

    page: int
    start: int
    end: int
    text: str
    kind: Kind
    box: Box
    top: float
    left: float
    section: int
    links: tuple[Link, ...]


@dataclass(frozen=True, slots=True)
class Section:
    """Section 0 is the document.

    Attributes:
        first: its first segment, the heading if that is printed; None if that is left out.
    """

    title: str
    level: int
    parent: int
    first: int | None

    @property
    def resumes(self) -> bool:
        """Whether it only holds the text after pages that an excerpt leaves out."""
        return self.parent >= 0 and not self.title


def cut_document(
    pages: Iterable[Page], outline: Sequence[OutlineEntry], layout: Layout
) -> tuple[list[Segment], list[Section]]:
    """Segments in reading order, at least one for each of these pages, and the tree of sections."""
    entries = defaultdict(list)
    for entry in outline:
        if not _PAGE_BOOKMARK.fullmatch(entry.title):
            entries[entry.page].append(entry)
    segments: list[Segment] = []
    sections = [Section("", 0, -1, 0)]
    for page in pages:
        before = len(segments)
        if left_out := range(segments[-1].page + 1 if segments else 1, page.number):
            for entry in (entry for number in left_out for entry in entries[number]):
                _begin(sections, entry.title, entry.level, None)
            # It closes the sections known by their type, which may have ended on those pages.
            _begin(sections, "", BY_TYPE, before)
        for kind, lines, heading in _runs(page, entries[page.number], layout):
            if heading:
                level = heading.level
                if (
                    level >= BY_TYPE
                    and len(segments) > before
                    and segments[-1].kind == Kind.HEADING
                ):
                    level = max(level, sections[-1].level + 1)  # a subtitle
                _begin(sections, heading.title, level, len(segments))
            for start, end in _pack(page, lines, kind):
                first = next(line for line in lines if line.end > start)
                segments.append(_segment(page, start, end, kind, first, len(sections) - 1))
        if len(segments) == before:
            whole = (0.0, 0.0, 1.0, 1.0)
            segments.append(
                Segment(page.number, 0, 0, "", Kind.PROSE, whole, 0, 0, len(sections) - 1, ())
            )
    return segments, sections


def _begin(sections: list[Section], title: str, level: int, first: int | None) -> None:
    parent = len(sections) - 1
    while parent and (sections[parent].level >= level or sections[parent].resumes):
        parent = sections[parent].parent
    sections.append(Section(title, level, parent, first))


def _runs(
    page: Page, entries: Sequence[OutlineEntry], layout: Layout
) -> Iterator[tuple[Kind, Sequence[Line], Heading | None]]:
    """The page's lines in runs of one kind."""
    lines = [line for line in page.lines if page.text[line.start : line.end].strip()]
    margins = {line for line in lines if layout.is_margin(page, line)}
    body = [line for line in lines if line not in margins]
    for line in sorted(margins, key=lambda line: line.start):
        yield Kind.MARGIN, [line], None
    if layout.is_contents(page):
        yield Kind.CONTENTS, body, None
        return
    notes = layout.first_footnote(page, body)
    position = 0
    for heading in find_headings(page, body[:notes], entries, layout):
        yield from _text_runs(page, body[position : heading.line])
        position = max(position, heading.line + heading.count)
        yield Kind.HEADING, body[heading.line : heading.line + heading.count], heading
    yield from _text_runs(page, body[position:notes])
    yield Kind.FOOTNOTE, body[notes:], None


def _text_runs(page: Page, lines: Sequence[Line]) -> Iterator[tuple[Kind, Sequence[Line], None]]:
    def kind_of(block: list[Line]) -> Kind:
        if opens_item(page.text, block[0].start):
            return Kind.ITEMS
        tabbed = any("\t" in page.text[line.start : line.end] for line in block)
        return Kind.ROWS if tabbed else Kind.PROSE

    blocks = [list(block) for _, block in groupby(lines, key=lambda line: line.block)]
    for kind, run in groupby(blocks, key=kind_of):
        yield kind, [line for block in run for line in block], None


def _pack(page: Page, lines: Sequence[Line], kind: Kind) -> Iterator[tuple[int, int]]:
    """Fill segments with whole sentences and rows, or with lines where a sentence is too long."""
    if not lines:
        return
    start, end = lines[0].start, lines[-1].end

    def words(start: int, end: int) -> int:
        found = page.words_in(start, end)
        return found.stop - found.start

    cuts, captions = {start, end}, set()
    if kind != Kind.HEADING:
        cuts.update(sentence_starts(page.text, start, end))
        for previous, line in pairwise(lines):
            if line.block != previous.block or "\t" in page.text[line.start : line.end]:
                cuts.add(line.start)
            if line.block != previous.block and LABEL.match(page.text, line.start):
                captions.add(line.start)
    for first, last in list(pairwise(sorted(cuts))):
        if words(first, last) > 1.5 * SEGMENT_WORDS:
            cuts.update(line.start for line in lines if first < line.start < last)
    for cut, following in pairwise(sorted(cuts)):
        full = words(start, following) > SEGMENT_WORDS and words(start, cut) >= SEGMENT_WORDS / 3
        if full or cut in captions:
            yield start, cut
            start = cut
    yield start, end


def _segment(page: Page, start: int, end: int, kind: Kind, first: Line, section: int) -> Segment:
    text = page.text[start:end].rstrip()
    boxes = page.boxes[page.words_in(start, end)]
    x0, y0 = boxes[:, :2].min(axis=0, initial=1).tolist()
    x1, y1 = boxes[:, 2:].max(axis=0, initial=0).tolist()
    links = tuple(link for link in page.links if start <= link.start < end)
    left, top = first.box[:2]
    return Segment(
        page.number,
        start,
        start + len(text),
        text,
        kind,
        (x0, y0, x1, y1),
        top,
        left,
        section,
        links,
    )
