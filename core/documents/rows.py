"""Joins runs into rows: a printed line, or all the cells of one row of a table.

Distances in this module are in ems.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low

from core.documents.characters import BULLET, may_continue
from core.documents.columns import Gutter, is_wide
from core.documents.runs import CELL_GAP, Run

# A taller stack of lines with something beside it is a column, not a table's cell.
MAX_CELL_LINES = 12
MAX_UNWRAPPED_LINES = 3
# From one line to the next: lines of a paragraph lie closer than the first, and the paragraphs of
# one cell closer than the second.
TIGHT_PITCH = 1.55
CELL_PITCH = 2.6
BULLET_GAP = 3.5
# Code is spaced by hand, and justification stretches the space after a clause most.
CODE_GAP = 1.5
CLAUSE_GAP = 1.8
_CLAUSE_END = re.compile(r"[^\W\d]{3}[.,;?]$| \S*[.,;:?]$")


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


def make_rows(runs: Sequence[Run], gutters: Sequence[Gutter] = ()) -> list[Row]:
    """Rows in the order of `runs`. None crosses a gutter."""
    rows = _adopt_strays(_in_sequence(runs, gutters), gutters)
    # A bullet alone is a piece of a frame or an icon.
    return [_unstretched(row) for row in rows if len(row.runs) > 1 or row.last.text != "•"]


def join_fragments(runs: list[Run]) -> list[Run]:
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
    if gap < CELL_GAP or (
        len(last.words) == 1 and BULLET.fullmatch(last.text) and gap < BULLET_GAP
    ):
        return False
    if len(last.words) == 1 and unicodedata.category(last.text[-1]) == "Sc":
        return False  # Accounts set the currency sign at the far side of the amount's cell.
    if last.mono and run.mono:
        return gap > CODE_GAP
    spaces = [b.left - a.right for r in (last, run) for a, b in pairwise(r.words)]
    loose = bool(spaces) and gap * run.size < 1.5 * median_low(spaces)
    after_sentence = gap < CLAUSE_GAP and _CLAUSE_END.search(last.text)
    return not (loose or after_sentence)


def _under(above: Run, run: Run) -> bool:
    """Whether `run` could be the next line of the cell that `above` ends."""
    near = 0.5 * run.size < run.top - above.top < TIGHT_PITCH * run.size
    return near and run.left < above.right and above.left < run.right


def _in_sequence(runs: Sequence[Run], gutters: Sequence[Gutter]) -> list[Row]:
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
        if count and rows[-count].top - row.last.top > CELL_PITCH * run.size:
            break
        level = row.bottom > run.top and row.top < run.bottom
        lower = row.top >= run.top and row.top - run.top < MAX_CELL_LINES * 1.2 * run.size
        if not (level or lower or (count and _under(row.last, rows[-count].cells[0][0]))):
            break
        count += 1
        beside |= level or row.top - run.top < 4 * run.size
    if not beside or count > MAX_CELL_LINES:
        return 0
    if count < len(rows) and rows[-count - 1].last.level_with(run):
        return 0  # It belongs to that earlier row.
    if count > 1 and run.bold and not rows[-1].last.bold:
        return 0  # The title of a box beside a paragraph.
    return count if _could_be_wrapped(rows[-count:]) else 0


def _could_be_wrapped(rows: list[Row]) -> bool:
    """False for a form's labels, or the first column of a table that is stored by columns."""
    stacked = [(a.last, b.cells[0][0]) for a, b in pairwise(rows) if b.left < a.right]
    if any(may_continue(below.text) for _, below in stacked):
        return True
    return len(stacked) < MAX_UNWRAPPED_LINES and all(
        _under(above, below) and not above.text.endswith(":") for above, below in stacked
    )


def _unstretched(row: Row) -> Row:
    """A justified line of few words has gaps as wide as a table's, but all the same."""
    if len(row.cells) < 4 or row.tall or row.last.mono:
        return row
    gaps = [b[0].left - a[-1].right for a, b in pairwise(row.cells)]
    even = max(gaps) < min(1.1 * min(gaps), 3 * row.last.size)
    wordy = sum(cell[0].text[0].islower() for cell in row.cells) > len(row.cells) / 2
    return replace(row, cells=[row.runs]) if even and wordy else row


def _adopt_strays(rows: list[Row], gutters: Sequence[Gutter]) -> list[Row]:
    """Put cells stored apart from their row, as in forms and some tables, back into it."""
    in_text = {row for a, b in pairwise(rows) if _under(a.last, b.cells[0][0]) for row in (a, b)}
    kept: list[Row] = []
    by_height: defaultdict[int, list[int]] = defaultdict(list)
    for row in rows:
        band = round(row.last.middle / 4)
        level = (i for step in (0, -1, 1) for i in by_height[band + step][-20:])
        home = next((i for i in level if _same_row(kept[i], row, gutters, in_text)), None)
        if home is None:
            by_height[band].append(len(kept))
            kept.append(row)
        else:
            kept[home] = _row_from(sorted(kept[home].runs + row.runs, key=lambda run: run.left))
    return kept


def _same_row(a: Row, b: Row, gutters: Sequence[Gutter], in_text: set[Row]) -> bool:
    size = b.last.size
    if a.tall or b.tall or abs(a.last.middle - b.last.middle) > 0.3 * size:
        return False
    if any(r.left < s.right - 1 and s.left < r.right - 1 for r in a.runs for s in b.runs):
        return False
    left, right = (a, b) if a.left < b.left else (b, a)
    if any(gutter.parts(left.cells[0][0], right.last) for gutter in gutters):
        return False
    if right.left - left.right < CELL_GAP * size:
        return True
    if is_wide(left.last) and left in in_text:
        return False
    if left.last.text.endswith(":"):
        return True
    if not 0.85 < a.last.size / size < 1.15:
        return False
    figures = sum(c.isalpha() for run in right.runs for c in run.text) <= 3 * len(right.cells)
    # Bold lines side by side more often head two boxes of text than a table.
    return figures or not (a in in_text or b in in_text or right.last.bold)
