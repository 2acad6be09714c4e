"""Finds the gutters between columns of running text. Gaps in a table are not gutters."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from core.documents.runs import Run

# In ems. Newspaper columns are about 14 wide, and vertical Japanese tiers about 12.
MIN_COLUMN_WIDTH = 9
MIN_FACING_LINES = 4
# In running text most lines end because the next word would not fit; in a table few do.
MIN_WRAPPED_SHARE = 0.55
# Text is not set in columns more unequal than this, but a term and its description are.
MAX_WIDTH_RATIO = 2.6
# Content that goes from a left cell up to a right one this often is a table, stored by cells.
TABLE_CROSSINGS = 3


@dataclass(frozen=True)
class Gutter:
    x: float
    top: float
    bottom: float

    def beside(self, run: Run) -> bool:
        return self.top <= run.middle <= self.bottom

    def parts(self, left: Run, right: Run) -> bool:
        return left.left < self.x < right.right and self.beside(left) and self.beside(right)


def find_gutters(runs: Sequence[Run]) -> list[Gutter]:
    """Gutters from left to right."""
    wide = [run for run in runs if is_wide(run)]
    wide.sort(key=lambda run: run.top)
    facing = []
    for index, a in enumerate(wide):
        for b in wide[index + 1 : index + 12]:
            if b.top >= a.bottom:
                break
            if a.right < b.left or b.right < a.left:
                facing.append((a, b) if a.left < b.left else (b, a))
    edges = defaultdict(list)
    for _, right in facing:
        edges[round(right.left / right.size)].append(right)
    gutters: list[Gutter] = []
    tried: list[Gutter] = []
    for starts in sorted(edges.values(), key=lambda starts: starts[0].left):
        x = min(run.left - 0.2 * run.size for run in starts)
        for run in starts if len(starts) >= MIN_FACING_LINES / 2 else ():
            if any(abs(g.x - x) < 2.5 * run.size and g.beside(run) for g in gutters) or any(
                g.x == x and g.beside(run) for g in tried
            ):
                continue
            tried.append(gutter := _free_stretch(x, run, runs))
            pairs = [(a, b) for a, b in facing if gutter.parts(a, b) and b.left - x < 3 * b.size]
            if _parts_running_text(gutter, pairs, runs):
                gutters.append(gutter)
    return gutters


def by_columns(runs: list[Run], gutters: Sequence[Gutter]) -> list[Run]:
    """Where columns were stored line by line across a gutter, put the left one first."""
    runs = list(runs)
    for gutter in gutters:
        slots = [index for index, run in enumerate(runs) if gutter.beside(run)]
        beside = [runs[index] for index in slots]
        if sum(gutter.parts(a, b) for a, b in pairwise(beside)) >= TABLE_CROSSINGS:
            beside.sort(key=lambda run: run.left > gutter.x)
            for index, run in zip(slots, beside, strict=True):
                runs[index] = run
    return runs


def _free_stretch(x: float, start: Run, runs: Sequence[Run]) -> Gutter:
    """The stretch of the vertical line at `x`, around `start`, that no run crosses."""
    crossing = [run for run in runs if run.left < x < run.right]
    top = max((run.bottom for run in crossing if run.middle < start.middle), default=-1e9)
    bottom = min((run.top for run in crossing if run.middle >= start.middle), default=1e9)
    return Gutter(x, top, bottom)


def _parts_running_text(gutter: Gutter, pairs: list[tuple[Run, Run]], runs: Sequence[Run]) -> bool:
    nearest = {b: a for a, b in sorted(pairs, key=lambda pair: pair[0].right)}
    if len(nearest) < MIN_FACING_LINES:
        return False
    sides = [sorted(side, key=lambda run: run.top) for side in (nearest.values(), nearest.keys())]
    widths = [max(run.right - run.left for run in side) for side in sides]
    if max(widths) > MAX_WIDTH_RATIO * min(widths):
        return False
    climbs = sum(gutter.parts(a, b) and b.bottom <= a.middle for a, b in pairwise(runs))
    return climbs < TABLE_CROSSINGS and all(map(_wraps, sides))


def _wraps(lines: list[Run]) -> bool:
    edge = sorted(run.right for run in lines)[len(lines) * 4 // 5]
    wrapped = sum(is_full(a, b, edge) and len(a.words) > 2 for a, b in pairwise(lines))
    return wrapped >= MIN_WRAPPED_SHARE * (len(lines) - 1)


def is_wide(run: Run) -> bool:
    return run.right - run.left > MIN_COLUMN_WIDTH * run.size


def is_full(line: Run, following: Run, edge: float) -> bool:
    """Whether `following`'s first word would not have fitted between `line` and `edge`."""
    word = following.words[0]
    return line.right + word.right - word.left + line.size > edge
