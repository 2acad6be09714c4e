"""Writes a page's runs out as a `Page`: one text, with spans, boxes, lines and links."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.documents.characters import RIGHT_TO_LEFT
from core.documents.joining import across_lines, in_logical_order
from core.documents.layout import Block, arrange, by_position
from core.documents.page import Box, Line, Link, Page
from core.documents.rows import Row
from core.documents.runs import Run, union, upright

Anchor = tuple[Box, int, float]
"""A link's box on the unrotated page, and the page and `top` that it leads to."""


@dataclass(frozen=True)
class Sheet:
    """A page's size before `turn`, the quarter turns clockwise with which it is displayed."""

    number: int
    label: str
    width: float
    height: float
    turn: int

    def fractions(self, box: Box, turn: int) -> Box:
        """`box` in fractions of the page turned so that `turn` reads upright."""
        x0, y0, x1, y1 = box
        box = x0 / self.width, y0 / self.height, x1 / self.width, y1 / self.height
        return upright(box, turn, 1, 1)


def compose(
    sheet: Sheet,
    runs: Sequence[Run],
    asides: Sequence[Sequence[Run]] = (),
    comments: Sequence[Run] = (),
    anchors: Iterable[Anchor] = (),
) -> Page:
    """`asides`, such as the words in a picture, and `comments` go between the paragraphs."""
    lengths: Counter[int] = Counter()
    for run in runs:
        lengths[run.turn] += run.length
    turn = max(lengths, key=lengths.__getitem__, default=-sheet.turn % 4)
    blocks = _arranged([run for run in runs if run.turn == turn], sheet)
    others = [[run for run in runs if run.turn != turn], *asides]
    groups = [[run for run in aside if run.turn == t] for aside in others for t in range(4)]
    for extra in [_arranged(g, sheet) for g in groups if g] + [[[Row.of(c)]] for c in comments]:
        position = _place_for(extra, blocks, sheet, turn)
        blocks[position:position] = extra

    writer = _Writer(" ".join(run.text for run in runs).lower())
    rows = [(index, row) for index, block in enumerate(blocks) for row in block]
    firsts = [writer.write(row, continues=row is not blocks[index][0]) for index, row in rows]
    lines = tuple(
        Line(
            start=writer.spans[first][0],
            end=writer.spans[end - 1][1],
            box=sheet.fractions(union(writer.boxes[first:end]), turn),
            size=round(row.main.size, 1),
            bold=all(run.bold for run in row.runs),
            mono=all(run.mono for run in row.runs),
            block=index,
        )
        for (index, row), (first, end) in zip(
            rows, pairwise([*firsts, len(writer.spans)]), strict=True
        )
    )
    spans = np.array(writer.spans, np.int32).reshape(-1, 2)
    boxes = np.array(writer.boxes, np.float32).reshape(-1, 4)
    edges: Any = boxes.T  # A row for each edge, so that all boxes are turned at once.
    shown = np.array(sheet.fractions(edges, -sheet.turn)).T.copy()
    return Page(
        number=sheet.number,
        label=sheet.label,
        width=sheet.height if sheet.turn % 2 else sheet.width,
        height=sheet.width if sheet.turn % 2 else sheet.height,
        text="".join(writer.pieces),
        spans=spans,
        boxes=shown.clip(0, 1),
        lines=lines,
        links=_links(anchors, spans, boxes),
    )


def _arranged(runs: list[Run], sheet: Sheet) -> list[Block]:
    if not runs:
        return []
    text = "".join(word.text for run in runs for word in run.words)
    if not text.isascii() and len(RIGHT_TO_LEFT.findall(text)) > len(re.findall("[A-Za-z]", text)):
        # A mirror makes the page left-to-right. Mixed lines are stored in no dependable order.
        stored = groupby(map(_mirrored, runs), key=lambda run: round(run.middle / run.size))
        runs = [run for _, line in stored for run in by_position(list(line))]
    return arrange(runs, sheet.width if runs[0].turn % 2 else sheet.height)


def _mirrored(run: Run) -> Run:
    words = [replace(word, left=-word.right, right=-word.left) for word in run.words]
    return replace(run, words=sorted(words, key=lambda word: word.left), mirrored=True)


def _place_for(extra: list[Block], blocks: list[Block], sheet: Sheet, turn: int) -> int:
    """Before the first paragraph that lies under `extra`, and never first or last.

    The page's own first and last lines are where sentences and tables go on over a page break.
    """
    left, top, right, _ = sheet.fractions(extra[0][0].last.box, turn)
    starts = [sheet.fractions(union(run.box for run in b[0].runs), turn) for b in blocks]
    below = [index for index, box in enumerate(starts) if box[1] > top]
    under = [index for index in below if starts[index][0] < right and left < starts[index][2]]
    return max(min([*under, *below, len(blocks)][0], len(blocks) - 1), min(len(blocks), 1))


def _links(
    anchors: Iterable[Anchor], spans: NDArray[np.int32], boxes: NDArray[np.float32]
) -> tuple[Link, ...]:
    links = []
    x0, y0, x1, y1 = boxes.T
    for (left, top, right, bottom), page, depth in anchors:
        wide = np.minimum(x1, right) - np.maximum(x0, left) > np.minimum(x1 - x0, right - left) / 2
        high = np.minimum(y1, bottom) - np.maximum(y0, top) > np.minimum(y1 - y0, bottom - top) / 2
        if len(inside := spans[wide & high]):
            links.append(Link(int(inside[0, 0]), int(inside[-1, 1]), page, depth))
    return tuple(sorted(links, key=lambda link: link.start))


class _Writer:
    """Collects words and what parts them."""

    def __init__(self, vocabulary: str) -> None:
        self.pieces: list[str] = []
        self.spans: list[tuple[int, int]] = []
        self.boxes: list[Box] = []
        self._vocabulary = vocabulary

    def write(self, row: Row, continues: bool) -> int:
        """Add a row, which `continues` a paragraph or not. Returns its first word's index."""
        first = len(self.spans)
        for cell in row.cells:
            for index, line in enumerate(_printed_lines(cell)):
                words, gaps = in_logical_order(line)
                if index:
                    gaps[0] = self._wrap(words[0].text, " ")
                elif cell is not row.cells[0]:
                    gaps[0] = "\t"
                elif self.spans:
                    gaps[0] = self._wrap(words[0].text, "\n") if continues else "\n"
                end = self.spans[-1][1] if self.spans else 0
                for gap, word in zip(gaps, words, strict=True):
                    start = end + len(gap)
                    end = start + len(word.text)
                    self.pieces += gap, word.text
                    self.spans.append((start, end))
                    self.boxes.append(word.box)
        return first

    def _wrap(self, following: str, usual: str) -> str:
        """What parts the last word from the first of the next line. May take its hyphen away."""
        last = across_lines(self.pieces[-1], following, self._vocabulary)
        if last is None:
            return usual
        start = self.spans[-1][0]
        self.pieces[-1], self.spans[-1] = last, (start, start + len(last))
        return ""


def _printed_lines(cell: list[Run]) -> list[list[Run]]:
    lines = [[cell[0]]]
    for run in cell[1:]:
        if run.level_with(lines[-1][-1]):
            lines[-1].append(run)
        else:
            lines.append([run])
    return lines
