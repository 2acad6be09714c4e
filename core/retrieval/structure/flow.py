"""Near context: what a reader carries along the running text, and drops where a section ends."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from core.retrieval.structure.segments import Kind, Section, Segment
from core.retrieval.structure.ties import Bundle

# Earlier text sets the subject and fades slowly. Later text seldom does, and fades fast.
BACK, BACK_FADE, BACK_REACH = 1.0, 0.97, 36
AHEAD, AHEAD_FADE, AHEAD_REACH = 0.6, 0.93, 12
# The start of a broken sentence, row or item needs its end almost as much as the reverse.
CONTINUES = 0.9
# What is left of a tie that passes a heading into a subsection, or into the next section.
INTO_SUBSECTION, INTO_NEXT_SECTION = 0.9, 0.5
# A tie fainter than this is not kept.
FAINT = 0.2
# A heading holds for all of its section; outer headings, and a section's first lines, say less.
HEADING, OUTER_FADE, OPENING = 1.0, 0.9, 0.85
OPENING_SEGMENTS = 2
# A table's header and the words that lead into a table or list hold for all of it.
HEADER = 0.95
# A table or list survives this many segments of prose: a long cell, an item's second paragraph.
RUN_GAP = 2
# A legend or footnote stands after what it explains.
NOTE = 0.7
# A running header names the section, but on every page alike.
MARGIN = 0.7
# A reader takes in a page at once, headings or none: a chart's labels, a form, a slide.
SAME_PAGE = 0.75


def near_ties(segments: Sequence[Segment], sections: Sequence[Section]) -> Iterator[Bundle]:
    """Specific reasons come first, so that they win against equally strong general ones."""
    flow = [i for i, segment in enumerate(segments) if segment.kind <= Kind.ITEMS]
    yield from _page_breaks(segments, flow)
    yield from _headings(segments, sections, flow)
    yield from _runs(segments, sections, flow, Kind.ROWS)
    yield from _runs(segments, sections, flow, Kind.ITEMS)
    yield from _page_furniture(segments)
    yield from _distance(segments, sections, flow)


def _page_breaks(segments: Sequence[Segment], flow: list[int]) -> Iterator[Bundle]:
    for before, after in pairwise(flow):
        left, right = segments[before], segments[after]
        if left.page == right.page or left.section != right.section or not left.text:
            continue
        if left.kind == right.kind != Kind.PROSE:
            reason = "table continues" if left.kind == Kind.ROWS else "list continues"
        elif left.kind != Kind.HEADING and _breaks_off(left.text, right.text):
            reason = "sentence continues"
        else:
            continue
        yield Bundle([after, before], [before, after], [BACK, CONTINUES], reason)


def _breaks_off(before: str, after: str) -> bool:
    """Captions and slides end without a full stop too, but seldom on a lower-case word or comma."""
    last = before.split()[-1]
    unfinished = last[-1] not in ".:!?。"
    return unfinished and (not after[:1].isupper() or last.islower() or last.endswith(","))


def _headings(
    segments: Sequence[Segment], sections: Sequence[Section], flow: list[int]
) -> Iterator[Bundle]:
    members = {
        section: list(own) for section, own in groupby(flow, key=lambda i: segments[i].section)
    }
    for section, borrowers in members.items():
        weight = 1.0
        while section > 0 and weight > FAINT:
            own = [] if sections[section].resumes else members.get(section, [])
            printed = int(bool(own) and segments[own[0]].kind == Kind.HEADING)
            column = np.array(borrowers)[:, None]
            yield Bundle(column, own[:printed], weight * HEADING, "section heading")
            opening = np.array(own[printed : printed + OPENING_SEGMENTS])
            rows, lenders = np.nonzero(column > opening)
            yield Bundle(column[rows, 0], opening[lenders], weight * OPENING, "section opening")
            section, weight = sections[section].parent, weight * OUTER_FADE


def _runs(
    segments: Sequence[Segment], sections: Sequence[Section], flow: list[int], kind: Kind
) -> Iterator[Bundle]:
    """Ties from each table or list to what opens and closes it."""
    runs: list[list[int]] = []
    for position, index in enumerate(flow):
        if segments[index].kind != kind:
            continue
        last = runs[-1][-1] if runs else -RUN_GAP - 2
        if position - last > RUN_GAP + 1 or segments[flow[last]].section != segments[index].section:
            runs.append([])
        runs[-1].append(position)
    for run in runs:
        first, last = run[0], run[-1]
        body = flow[first : last + 1]
        outside = [
            [i for i in beside if segments[i].section == segments[body[0]].section]
            for beside in (flow[max(first - 1, 0) : first], flow[last + 1 : last + 2])
        ]
        column = np.array(body)[:, None]
        if kind == Kind.ROWS:
            if outside[0] or not sections[segments[body[0]].section].resumes:
                yield Bundle(body, body[0], HEADER, "table header")
            yield Bundle(column, outside[0], HEADER, "table caption")
            yield Bundle(column, outside[1], NOTE, "table legend")
        else:
            yield Bundle(column, outside[0], HEADER, "list introduction")


def _page_furniture(segments: Sequence[Segment]) -> Iterator[Bundle]:
    for _, group in groupby(range(len(segments)), key=lambda i: segments[i].page):
        on_page = np.array(list(group))
        kinds = np.array([segments[i].kind for i in on_page])
        text, notes = on_page[kinds <= Kind.ITEMS][:, None], on_page[kinds == Kind.FOOTNOTE]
        yield Bundle(text, on_page[kinds == Kind.MARGIN], MARGIN, "running header")
        yield Bundle(notes[1:], notes[:-1], BACK, "footnote")
        yield Bundle(text, notes, NOTE, "footnote")
        yield Bundle(notes, text, NOTE, "text of the footnote")


def _distance(
    segments: Sequence[Segment], sections: Sequence[Section], flow: list[int]
) -> Iterator[Bundle]:
    order = np.array(flow, np.int32)
    passage = np.array(
        [_passage(sections, segments[a].section, segments[b].section) for a, b in pairwise(flow)]
    )
    pages = np.array([segments[i].page for i in flow])
    left = np.ones(len(flow))
    for distance in range(1, min(BACK_REACH + 1, len(flow))):
        # left[i] is what survives the headings between flow[i] and flow[i + distance].
        left = left[:-1] * passage[distance - 1 :]
        for kept, earlier, later in (
            (left == 1, "earlier in the section", "later in the section"),
            ((left > FAINT) & (left < 1), "section before", "section after"),
        ):
            before, after = order[:-distance][kept], order[distance:][kept]
            yield Bundle(after, before, left[kept] * BACK * BACK_FADE ** (distance - 1), earlier)
            if distance <= AHEAD_REACH:
                weights = left[kept] * AHEAD * AHEAD_FADE ** (distance - 1)
                yield Bundle(before, after, weights, later)
        together = pages[:-distance] == pages[distance:]
        pair = np.stack([order[:-distance][together], order[distance:][together]])
        yield Bundle(pair, pair[::-1], SAME_PAGE, "same page")


def _passage(sections: Sequence[Section], before: int, after: int) -> float:
    """The share of context that passes from one section's text into the next one's."""
    if before == after:
        return 1.0
    if any(section.resumes for section in sections[before + 1 : after + 1]):
        return 0.0
    while sections[after].parent > before:
        after = sections[after].parent
    if sections[after].parent == 0:
        return 0.0  # a new chapter
    return INTO_SUBSECTION if sections[after].parent == before else INTO_NEXT_SECTION
