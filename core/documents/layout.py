"""Arranges runs into paragraphs, in reading order.

The order of a page's content is usually right, so it is kept unless the geometry contradicts it.
All runs given to `arrange` share a frame. Distances are in ems.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from core.documents.characters import BULLET, may_continue
from core.documents.columns import Gutter, by_columns, find_gutters, is_full, is_wide
from core.documents.rows import Row, join_fragments, make_rows
from core.documents.runs import Run

# Running headers and footers lie within this share of the page's height from its edge.
MARGIN = 0.14
MARGIN_GAP = 0.8
MARGIN_DEPTH = 2.6
# From one line to the next, on a page with too few lines to tell, and where a sentence runs on.
USUAL_PITCH = 1.3
LOOSE_PITCH = 1.45
# TeX's gap between paragraphs can be as small as this.
PARAGRAPH_GAP = 0.17
INDENT = 0.7
# Maps and plots have thousands of labels and no order, and ordering them is quadratic.
MAX_ORDERED_BLOCKS = 1500
_LIST_NUMBER = re.compile(r"\(?(\d{1,2}|[a-z]|[ivx]+)[.)]")
_SENTENCE_END = re.compile(r"[.!?:。][\"'”’)\]]*$")

Block = list[Row]


def arrange(runs: Sequence[Run], height: float) -> list[Block]:
    """Paragraphs in reading order, from the running header to the footer."""
    header = _margin(runs, [(run.top, run.bottom) for run in runs], height)
    footer = _margin(runs, [(height - run.bottom, height - run.top) for run in runs], height)
    apart = {*header, *footer}
    body = join_fragments([run for run in runs if run not in apart])
    gutters = find_gutters(body)
    rows = make_rows(by_columns(body, gutters), gutters)
    top, bottom = ([[row] for row in make_rows(by_position(part))] for part in (header, footer))
    return top + _in_order(_paragraphs(rows), gutters) + bottom


def by_position(runs: Sequence[Run]) -> list[Run]:
    """Line by line from the top, for runs that have no order of their own."""
    lines: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: (run.turn, run.middle)):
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
        if found and near - reach > MARGIN_GAP * found[-1].size:
            break
        if far > MARGIN * height or far - first > MARGIN_DEPTH * run.size:
            return []
        found.append(run)
        reach = max(reach, far)
    return found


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
        if blocks and _same_paragraph(blocks[-1], row, usual.get(round(main.size), USUAL_PITCH)):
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
    if full and not ended and is_wide(above.last) and may_continue(opening):
        pitch = max(pitch, LOOSE_PITCH)
    if not 0.5 < (row.top - above.last.top) / b.size < pitch + PARAGRAPH_GAP:
        return False
    if row.left > above.right or above.left > row.right or not 0.87 < a.size / b.size < 1.15:
        return False
    if a.mono and b.mono and len(above.cells) == len(row.cells) == 1:
        return True
    if len(row.cells) > 1 or (len(above.cells) > 1 and above.tall):
        return False
    last_cell = above.cells[-1][0]
    if len(above.cells) > 1 and abs(row.left - last_cell.left) > b.size:
        # Not the last cell's next line, so only a paragraph with a run-in heading goes on.
        return is_wide(last_cell) and may_continue(opening)
    if BULLET.fullmatch(opening) and (ended or not full or opening not in "*–—-"):
        return False
    if _LIST_NUMBER.fullmatch(opening) and (ended or not full):
        return False
    if a.bold != b.bold or a.mono != b.mono:
        return full and not ended and may_continue(opening)
    shift = (row.left - above.left) / b.size
    if len(block) > 1 and abs(shift) > INDENT and (ended or not full):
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
