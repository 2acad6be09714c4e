"""Writes a page's runs out as a `Page`: one text, with spans, boxes, lines and links."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from core.documents.characters import CJK, RIGHT_TO_LEFT
from core.documents.layout import Block, Row, arrange, by_position
from core.documents.page import Box, Line, Link, Page
from core.documents.runs import WORD_GAP, Run, Word, union, upright

_BROKEN = re.compile(r"[^\W\d_]-$")
# A hyphen at a line end after one of the first, or before one of the second, is the author's.
_COMPOUND_STARTS = frozenset(["self", "non", "well", "third", "read", "cross", "half", "built"])
_COMPOUND_ENDS = frozenset(
    ["only", "based", "specific", "defined", "related", "known", "free", "level", "party", "term"]
)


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
    links: Iterable[tuple[Box, tuple[int, float | None]]] = (),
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

    writer = _Writer(runs)
    lines = []
    for index, block in enumerate(blocks):
        for row in block:
            first = writer.write(row, continues=row is not block[0])
            box = sheet.fractions(union(writer.boxes[first:]), turn)
            start, end = writer.spans[first][0], writer.spans[-1][1]
            bold, mono = all(r.bold for r in row.runs), all(r.mono for r in row.runs)
            lines.append(Line(start, end, box, round(row.main.size, 1), bold, mono, index))
    spans = np.array(writer.spans, np.int32).reshape(-1, 2)
    boxes = np.array(writer.boxes, np.float32).reshape(-1, 4)
    # A line's last word loses its hyphen only once the next line is written.
    ends = {start: int(spans[i - 1, 1]) for i, (start, _) in enumerate(writer.spans) if i}
    for i, line in enumerate(lines[1:]):
        if lines[i].end != ends[line.start]:
            lines[i] = replace(lines[i], end=ends[line.start])
    shown = np.stack(sheet.fractions(tuple(boxes.T), -sheet.turn), axis=1).clip(0, 1)
    width, height = (sheet.height, sheet.width) if sheet.turn % 2 else (sheet.width, sheet.height)
    text = "".join(writer.pieces)
    found = tuple(_links(links, spans, boxes))
    return Page(sheet.number, sheet.label, width, height, text, spans, shown, tuple(lines), found)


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
    links: Iterable[tuple[Box, tuple[int, float | None]]], spans: np.ndarray, boxes: np.ndarray
) -> list[Link]:
    found = []
    x0, y0, x1, y1 = boxes.T
    for (left, top, right, bottom), (page, depth) in links:
        wide = np.minimum(x1, right) - np.maximum(x0, left)
        high = np.minimum(y1, bottom) - np.maximum(y0, top)
        inside = np.flatnonzero(
            (wide > np.minimum(x1 - x0, right - left) / 2)
            & (high > np.minimum(y1 - y0, bottom - top) / 2)
        )
        if len(inside):
            found.append(
                Link(int(spans[inside[0], 0]), int(spans[inside[-1], 1]), page, depth or 0)
            )
    return sorted(found, key=lambda link: link.start)


class _Writer:
    """Collects words and what parts them."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.pieces: list[str] = []
        self.spans: list[tuple[int, int]] = []
        self.boxes: list[Box] = []
        self._runs = runs

    def write(self, row: Row, continues: bool) -> int:
        """Add a row, which `continues` a paragraph or not. Returns its first word's index."""
        first = len(self.spans)
        for cell in row.cells:
            for index, line in enumerate(_printed_lines(cell)):
                words, gaps = _in_logical_order(line)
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
        last = self.pieces[-1]
        if CJK.match(last[-1]) and CJK.match(following):
            return ""
        if not (_BROKEN.search(last) and following[0].isalnum()) or following in ("and", "or"):
            return usual
        if not self._is_compound(last[:-1], following):
            self.pieces[-1] = last[:-1]
            self.spans[-1] = self.spans[-1][0], self.spans[-1][1] - 1
        return ""

    def _is_compound(self, head: str, tail: str) -> bool:
        if not tail[0].isalpha() or (tail[0].isupper() and not head.isupper()):
            return True
        # Typesetters do not break a word that has a hyphen anywhere else.
        if re.search(r"\w-\w", f"{head} {tail}"):
            return True
        head, tail = re.split(r"\W", head.lower())[-1], re.split(r"\W", tail.lower())[0]
        page = " ".join(word.text for run in self._runs for word in run.words).lower()
        if head + tail in page:
            return False
        if f"{head}-{tail}" in page or len(head) == 1 or tail in _COMPOUND_ENDS:
            return True
        return head in _COMPOUND_STARTS and len(tail) > 3 and tail not in ("able", "ings")


def _printed_lines(cell: list[Run]) -> list[list[Run]]:
    lines = [[cell[0]]]
    for run in cell[1:]:
        if run.level_with(lines[-1][-1]):
            lines[-1].append(run)
        else:
            lines.append([run])
    return lines


def _in_logical_order(line: list[Run]) -> tuple[list[Word], list[str]]:
    """A line's words, and what comes before each. Stretches in the other direction are reversed."""
    words = [word for run in line for word in run.words]
    mirrored, size = line[0].mirrored, line[0].size
    if mirrored or not all(word.text.isascii() for word in words):
        words = _reverse_opposed(words, mirrored)
    return words, ["", *(_gap(a, b, size) for a, b in pairwise(words))]


def _gap(a: Word, b: Word, size: float) -> str:
    width = max(b.left - a.right, a.left - b.right) / size
    if not (a.text.isascii() and b.text.isascii()):
        unspaced = bool(CJK.match(a.text[-1])) + bool(CJK.match(b.text))
        if unspaced:  # Justified CJK text spreads its characters.
            return " " if width > (0.2 if unspaced == 1 else 2) else ""
    return " " if width > WORD_GAP or b.spaced else ""


def _reverse_opposed(words: list[Word], right_to_left: bool) -> list[Word]:
    stretches: defaultdict[int, list[int]] = defaultdict(list)
    count = 0
    for index, word in enumerate(words):
        if any(map(str.isalpha, word.text)):
            if bool(RIGHT_TO_LEFT.search(word.text)) == right_to_left:
                count += 1
            else:
                stretches[count].append(index)
    for first, *_, last in (indices for indices in stretches.values() if len(indices) > 1):
        words[first : last + 1] = words[first : last + 1][::-1]
    return words
