"""Arranges runs into rows and paragraphs, in reading order.

The order of a page's content is usually right, so it is kept unless the geometry contradicts it.
All runs given to `arrange` share a frame.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low

from core.documents.characters import CJK
from core.documents.columns import Gutter, by_columns, find_gutters, is_full, is_wide
from core.documents.runs import CELL_GAP, Run

# Running headers and footers lie within this share of the page's height from its edge.
MARGIN = 0.14
# A taller stack of lines with something beside it is a column, not a table's cell.
MAX_CELL_LINES = 12
# Maps and plots have thousands of labels and no order, and ordering them is quadratic.
MAX_ORDERED_BLOCKS = 1500
BULLET = re.compile(r"[•◦▪▫■□●○◆◇‣⁃►▶➢➤✓✔∙·*–—-]")
_LIST_NUMBER = re.compile(r"\(?(\d{1,2}|[a-z]|[ivx]+)[.)]")
_CLAUSE_END = re.compile(r"[^\W\d]{3}[.,;?]$| \S*[.,;:?]$")
_SENTENCE_END = re.compile(r"[.!?:。][\"'”’)\]]*$")


@dataclass(slots=True, eq=False)
class Row:
    """A printed line or a table row. Each cell is its runs, which may lie on several lines."""

    cells: list[list[Run]]
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, run: Run) -> "Row":
        return cls([[run]], run.left, run.top, run.right, run.bottom)

    @property
    def runs(self) -> list[Run]:
        return [run for cell in self.cells for run in cell]

    @property
    def last(self) -> Run:
        return self.cells[-1][-1]

    @property
    def main(self) -> Run:
        """The run that sets the row's size."""
        return max(self.runs, key=lambda run: run.right - run.left)

    @property
    def tall(self) -> bool:
        return self.bottom - self.top > 1.45 * self.last.size

    def add(self, run: Run) -> None:
        cell = self.cells[-1]
        if run.left > max(r.right for r in cell) - run.size and _parts_cells(cell, run):
            self.cells.append([run])
        else:
            cell.append(run)
        self.left, self.top = min(self.left, run.left), min(self.top, run.top)
        self.right, self.bottom = max(self.right, run.right), max(self.bottom, run.bottom)


Block = list[Row]


def arrange(runs: Sequence[Run], height: float) -> list[Block]:
    """Paragraphs in reading order, from the running header to the footer."""
    header = _margin(runs, [(run.top, run.bottom) for run in runs], height)
    footer = _margin(runs, [(height - run.bottom, height - run.top) for run in runs], height)
    apart = {*header, *footer}
    body = _join_fragments([run for run in runs if run not in apart])
    gutters = find_gutters(body)
    rows = _adopt_strays(_rows(by_columns(body, gutters), gutters), gutters)
    rows = [
        _unstretched(row)
        for row in rows
        if not BULLET.fullmatch(row.main.text) or len(row.runs) > 1
    ]
    top, bottom = ([[row] for row in _rows(by_position(part), [])] for part in (header, footer))
    return top + _in_order(_paragraphs(rows), gutters) + bottom


def by_position(runs: Sequence[Run]) -> list[Run]:
    """Line by line from the top, for runs that have no order of their own."""
    lines: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.middle):
        if lines and run.level_with(lines[-1][0]):
            lines[-1].append(run)
        else:
            lines.append([run])
    return [run for line in lines for run in sorted(line, key=lambda run: run.left)]


def _margin(runs: Sequence[Run], depths: list[tuple[float, float]], height: float) -> list[Run]:
    """The line or two nearest an edge, if a gap sets them off. `depths` are from that edge."""
    found: list[Run] = []
    first, reach = min(depths, default=(0, 0))
    for (near, far), run in sorted(zip(depths, runs, strict=True), key=lambda pair: pair[0]):
        if found and near - reach > 0.8 * found[-1].size:
            break
        if far > MARGIN * height or far - first > 2.6 * run.size:
            return []
        found.append(run)
        reach = max(reach, far)
    return found


def _join_fragments(runs: list[Run]) -> list[Run]:
    """Some programs place every word or letter by itself."""
    joined: list[Run] = []
    for run in runs:
        if joined and run.level_with(last := joined[-1]):
            # Two long pieces may face each other across a narrow gutter.
            reach = (0 if is_wide(last) and is_wide(run) else CELL_GAP) * max(run.size, last.size)
            if abs(run.left - last.right) < reach and run.right > last.right:
                joined[-1] = _joined(last, run)
                continue
        joined.append(run)
    return joined


def _joined(a: Run, b: Run) -> Run:
    main = a if a.right - a.left >= b.right - b.left else b
    return replace(main, words=a.words + b.words, bold=a.bold and b.bold, mono=a.mono and b.mono)


def _parts_cells(cell: list[Run], run: Run) -> bool:
    """Whether the gap before `run` is a table's, rather than a bullet's or a stretched space."""
    last = cell[-1]
    if not run.level_with(last):
        return run.left > max(r.right for r in cell)
    gap = (run.left - last.right) / max(run.size, last.size)
    if gap < CELL_GAP or (len(last.words) == 1 and BULLET.fullmatch(last.text) and gap < 3.5):
        return False
    if len(last.words) == 1 and unicodedata.category(last.text[-1]) == "Sc":
        return False  # Accounts set the currency sign at the far side of the amount's cell.
    if last.mono and run.mono:
        return gap > 1.5
    spaces = [b.left - a.right for r in (last, run) for a, b in pairwise(r.words)]
    loose = bool(spaces) and gap * run.size < 1.5 * median_low(spaces)
    after_sentence = gap < 1.8 and _CLAUSE_END.search(last.text)
    return not (loose or after_sentence)


def _under(above: Run, run: Run) -> bool:
    """Whether `run` could be the next line of the cell that `above` ends."""
    near = 0.5 * run.size < run.top - above.top < 1.55 * run.size
    return near and run.left < above.right and above.left < run.right


def _rows(runs: Sequence[Run], gutters: Sequence[Gutter]) -> list[Row]:
    rows: list[Row] = []
    for run in runs:
        row = rows[-1] if rows else None
        if row is None or any(gutter.parts(row.last, run) for gutter in gutters):
            rows.append(Row.of(run))
        elif _continues(row, run):
            row.add(run)
        elif count := _cells_beside(rows, run):
            rows[-count:] = [_row_from([r for row in rows[-count:] for r in row.runs] + [run])]
        else:
            rows.append(Row.of(run))
    return rows


def _row_from(runs: Sequence[Run]) -> Row:
    row = Row.of(runs[0])
    for run in runs[1:]:
        row.add(run)
    return row


def _continues(row: Row, run: Run) -> bool:
    if run.level_with(row.last):
        return run.left > row.last.right - run.size and run.right > row.last.right
    # A row with a wrapped cell stays one line, so the rest of its last cell belongs to it.
    in_last_cell = len(row.cells) > 1 and run.left > max(r.right for r in row.cells[-2])
    return row.tall and in_last_cell and _under(row.last, run)


def _cells_beside(rows: list[Row], run: Run) -> int:
    """How many of the latest rows are really the earlier cells of the table row `run` is in."""
    count, beside = 0, False
    for row in reversed(rows[-MAX_CELL_LINES - 1 :]):
        if row.right > run.left or not 0.7 < row.last.size / run.size < 1.4:
            break
        level = row.bottom > run.top and row.top < run.bottom
        lower = row.top >= run.top and row.top - run.top < MAX_CELL_LINES * 1.2 * run.size
        if not (level or lower or (count and _under(row.last, rows[-count].cells[0][0]))):
            break
        count += 1
        beside |= level or row.top - run.top < 4 * run.size
    return count if beside and count <= MAX_CELL_LINES else 0


def _unstretched(row: Row) -> Row:
    """A justified line of few words has gaps as wide as a table's, but all the same."""
    if len(row.cells) < 4 or row.tall or row.last.mono:
        return row
    gaps = [b[0].left - a[-1].right for a, b in pairwise(row.cells)]
    even = max(gaps) < min(1.1 * min(gaps), 3 * row.last.size)
    wordy = sum(cell[0].text[0].islower() for cell in row.cells) > len(row.cells) / 2
    return replace(row, cells=[row.runs]) if even and wordy else row


def _adopt_strays(rows: list[Row], gutters: Sequence[Gutter]) -> list[Row]:
    """Put values stored apart from their row, as in forms and some tables, back into it."""
    kept: list[Row] = []
    by_height: defaultdict[int, list[int]] = defaultdict(list)
    for row in rows:
        band = round(row.last.middle / 4)
        level = (i for step in (0, -1, 1) for i in by_height[band + step])
        home = next((i for i in level if _same_row(kept[i], row, gutters)), None)
        if home is None:
            by_height[band].append(len(kept))
            kept.append(row)
        else:
            kept[home] = _row_from(sorted(kept[home].runs + row.runs, key=lambda run: run.left))
    return kept


def _same_row(a: Row, b: Row, gutters: Sequence[Gutter]) -> bool:
    if a.tall or b.tall or abs(a.last.middle - b.last.middle) > 0.3 * b.last.size:
        return False
    if any(r.left < s.right - 1 and s.left < r.right - 1 for r in a.runs for s in b.runs):
        return False
    left, right = (a, b) if a.left < b.left else (b, a)
    if any(gutter.parts(left.cells[0][0], right.last) for gutter in gutters):
        return False
    if right.left - left.right < CELL_GAP * b.last.size:
        return True
    text = " ".join(run.text for run in right.runs)
    if left.last.text.endswith(":") and len(left.last.words) < 6:
        return True
    wordy = re.search(r"[^\W\d]{4}", text) or len(left.last.words) > 8
    return not wordy and 0.85 < a.last.size / b.last.size < 1.15


def _paragraphs(rows: list[Row]) -> list[Block]:
    pitches = defaultdict(list)
    mains = [row.main for row in rows]
    for a, b in pairwise(mains):
        if a.size == b.size and 0.9 < (b.top - a.top) / b.size < 2.5 and len(a.words) > 4:
            pitches[round(b.size)].append((b.top - a.top) / b.size)
    # The lower quartile, because on some pages most gaps are between one-line paragraphs.
    usual = {size: sorted(p)[len(p) // 4] for size, p in pitches.items() if len(p) > 2}
    blocks: list[Block] = []
    for row, main in zip(rows, mains, strict=True):
        if blocks and _same_paragraph(blocks[-1], row, usual.get(round(main.size), 1.3)):
            blocks[-1].append(row)
        else:
            blocks.append([row])
    return blocks


def _same_paragraph(block: Block, row: Row, pitch: float) -> bool:
    above = block[-1]
    a, b, first = above.main, row.main, row.cells[0][0]
    ended = bool(_SENTENCE_END.search(above.last.words[-1].text))
    full = is_full(above.last, first, max(r.right for r in [*block[-3:], row]))
    opening = first.words[0].text
    if full and not ended and is_wide(above.last) and (opening[0].islower() or CJK.match(opening)):
        pitch = max(pitch, 1.45)  # The sentence plainly goes on.
    if not 0.5 < (row.top - above.last.top) / b.size < pitch + 0.17:
        return False
    if row.left > above.right or above.left > row.right or not 0.87 < a.size / b.size < 1.15:
        return False
    if a.mono and b.mono and len(above.cells) == len(row.cells) == 1:
        return True
    if len(row.cells) > 1 or (len(above.cells) > 1 and above.tall):
        return False
    last_cell = above.cells[-1][0]
    if len(above.cells) > 1 and abs(row.left - last_cell.left) > b.size:
        return (
            len(last_cell.words) > 5 and opening[0].islower()
        )  # a paragraph with a run-in heading
    if BULLET.fullmatch(opening) and (ended or not full or opening not in "*–—-"):
        return False
    if _LIST_NUMBER.fullmatch(opening) and (ended or not full):
        return False
    if a.bold != b.bold or a.mono != b.mono:
        return full and not ended and opening[0].islower()
    shift = (row.left - above.left) / b.size
    if len(block) > 1 and abs(shift) > 0.7 and (ended or not full):
        return False
    return full or not ended


def _in_order(blocks: list[Block], gutters: Sequence[Gutter]) -> list[Block]:
    """Move each block ahead of any earlier one that is right under it, or in the next column."""
    if len(blocks) > MAX_ORDERED_BLOCKS:
        return blocks
    placed: list[tuple[Block, float, float]] = []
    for block in blocks:
        left, right = min(row.left for row in block), max(row.right for row in block)
        position = len(placed)
        for index, (other, other_left, other_right) in enumerate(placed):
            if left < other_right and other_left < right:
                ahead = block[-1].last.middle < other[0].top
            else:
                ahead = any(gutter.parts(block[0].last, other[0].last) for gutter in gutters)
            if ahead:
                position = index
                break
        placed.insert(position, (block, left, right))
    return [block for block, _, _ in placed]
