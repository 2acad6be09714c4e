"""Far context that the document itself vouches for: links and cross-references."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from core.retrieval.structure.segments import Kind, Section, Segment
from core.retrieval.structure.ties import MOST_USES, Bundle
from core.retrieval.terms import LABEL

# A reference and its target are about one thing, but each says much else too.
REFERENCE = 0.6
# The segments at a reference's target that count as the target.
TARGET_SEGMENTS = 3

_SECTION_NUMBER = re.compile(r"(\d+|[A-Z](?=\.\d))(?:\.\d+)*")


def reference_ties(segments: Sequence[Segment], sections: Sequence[Section]) -> Iterator[Bundle]:
    readable = [i for i, segment in enumerate(segments) if segment.kind <= Kind.FOOTNOTE]
    citing = defaultdict(list)
    for source, target in _references(segments, sections, readable):
        if segments[source].page != segments[target].page:
            citing[target].append(source)
    for target, sources in citing.items():
        if len(sources) <= MOST_USES:
            position = bisect_left(readable, target)
            opening = np.array(readable[position : position + TARGET_SEGMENTS])[:, None]
            yield Bundle(sources, opening, REFERENCE, "cross-reference")
            yield Bundle(opening, sources, REFERENCE, "refers here")


def _find_labels(segments: Sequence[Segment], sections: Sequence[Section]) -> dict[str, int]:
    """The segment where each numbered section, table, figure or note begins."""
    labels: dict[str, int] = {}
    for section in sections:
        if section.first is None or section.first >= len(segments):
            continue
        if found := LABEL.match(section.title):
            labels.setdefault(_label(found), section.first)
        elif found := _SECTION_NUMBER.match(section.title):
            labels.setdefault(f"section {found[0].lower()}", section.first)
    for index, segment in enumerate(segments):
        for line in segment.text.splitlines() if segment.kind <= Kind.FOOTNOTE else ():
            found = LABEL.match(line)
            # A caption goes on with a title; a sentence that starts with "Table 7" does not.
            if found and re.match(r"\s*[:.–—-]?\s*[A-Z]|:|$", line[found.end() :]):
                labels.setdefault(_label(found), index)
    return labels


def _label(found: re.Match[str]) -> str:
    kind = found[1].lower()
    same = {"chapter": "section", "appendix": "section", "§": "section", "fig.": "figure"}
    return f"{same.get(kind, kind)} {found[2].lower()}"


def _references(
    segments: Sequence[Segment], sections: Sequence[Section], readable: list[int]
) -> Iterator[tuple[int, int]]:
    labels = _find_labels(segments, sections)
    on_page = defaultdict(list)
    for index in readable:
        on_page[segments[index].page].append(index)
    for source in readable:
        for label in map(_label, LABEL.finditer(segments[source].text)):
            if label in labels:
                yield source, labels[label]
        for link in segments[source].links:
            if targets := on_page.get(link.page):
                yield source, min(targets, key=lambda i: abs(segments[i].top - link.top))
