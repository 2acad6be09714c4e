"""Finds the gutters between columns of running text. Gaps in a table are not gutters."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from core.documents.runs import Run

# In ems. Newspaper columns are about 14 wide, and vertical Japanese tiers about 12.
MIN_COLUMN_WIDTH = 9
MAX_INDENT = 2
MIN_FACING_LINES = 4
MAX_COLUMNS = 12
# In running text most lines end because the next word would not fit; in a table few do.
MIN_WRAPPED_SHARE = 0.55
# Text is not set in columns more unequal than this, but a term and its description are.
MAX_WIDTH_RATIO = 2.6
# Content that goes from a left cell up to a right one this often is a table, stored by cells.
TABLE_CROSSINGS = 3

Pair = tuple[Run, Run]


@dataclass(frozen=True)
class Gutter:
    x: float
    top: float
    bottom: float

    def beside(self, run: Run) -> bool:
        return self.top < run.middle < self.bottom

    def parts(self, left: Run, right: Run) -> bool:
        return left.left < self.x < right.right and self.beside(left) and self.beside(right)


def find_gutters(runs: Sequence[Run]) -> list[Gutter]:
    """Gutters from left to right. Each is tried where lines that face others start, to the em."""
    edges: defaultdict[int, list[Pair]] = defaultdict(list)
    for left, right in _facing(runs):
        edges[round(right.left / right.size)].append((left, right))
    gutters: list[Gutter] = []
    for edge, starts in sorted(edges.items()):
        # Indented lines start a little further in.
        nearby = [pair for step in range(MAX_INDENT + 1) for pair in edges.get(edge + step, ())]
        if len(nearby) < MIN_FACING_LINES:
            continue
        x = min(right.left - 0.2 * right.size for _, right in starts)
        for gutter, pairs in _free_stretches(x, nearby, runs).items():
            run = pairs[0][1]
            known = (g for g in gutters if abs(g.x - x) < (MAX_INDENT + 1) * run.size)
            if not any(g.beside(run) for g in known) and _parts_running_text(gutter, pairs, runs):
                gutters.append(gutter)
    return sorted(gutters, key=lambda gutter: gutter.x)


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


def _facing(runs: Sequence[Run]) -> Iterator[Pair]:
    """Each wide run with the nearest wide one on its left, if there is one."""
    wide = sorted(filter(is_wide, runs), key=lambda run: run.top)
    for index, run in enumerate(wide):
        level = wide[max(index - MAX_COLUMNS, 0) : index + MAX_COLUMNS]
        lefts = [o for o in level if o.right < run.left and abs(o.middle - run.middle) < run.size]
        if lefts:
            yield max(lefts, key=lambda other: (other.level_with(run), other.right)), run


def _free_stretches(x: float, pairs: list[Pair], runs: Sequence[Run]) -> dict[Gutter, list[Pair]]:
    """The stretches of the vertical line at `x` that no run crosses, with the pairs they part."""
    crossing = sorted(run.middle for run in runs if run.left < x < run.right)
    ends = [-math.inf, *crossing, math.inf]
    stretches = defaultdict(list)
    for left, right in pairs:
        index = bisect(ends, right.middle)
        gutter = Gutter(x, ends[index - 1], ends[index])
        if gutter.parts(left, right):
            stretches[gutter].append((left, right))
    return stretches


def _parts_running_text(gutter: Gutter, pairs: list[Pair], runs: Sequence[Run]) -> bool:
    sides = [
        sorted(dict.fromkeys(side), key=lambda run: run.top) for side in zip(*pairs, strict=True)
    ]
    if min(map(len, sides)) < MIN_FACING_LINES:
        return False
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
