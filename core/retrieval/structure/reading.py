"""A document's whole structure, in the compact form that scoring uses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

import numpy as np
from numpy.typing import NDArray

from core.documents.page import OutlineEntry, Page
from core.retrieval.structure.definitions import definition_ties, find_definitions
from core.retrieval.structure.flow import near_ties
from core.retrieval.structure.layout import read_layout
from core.retrieval.structure.names import Names, find_names
from core.retrieval.structure.references import reference_ties
from core.retrieval.structure.segments import Kind, Segment, cut_document
from core.retrieval.structure.ties import Ties, strongest, weave
from core.retrieval.structure.wording import Wording, read_wording

# A cover names the maker, the product and the kind of document.
COVER_HEADINGS = 3

SEGMENT = np.dtype(
    [
        ("page", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("kind", "i1"),
        ("section", "i4"),
        ("box", "f4", 4),
    ]
)


@dataclass(frozen=True, eq=False)
class Structure:
    """Segments, sections and ties. Rows of `page_ties` count pages from 0.

    A page that an excerpt leaves out has no segment, label or folio.

    Attributes:
        segments: a record of type `SEGMENT` each, in page order.
        page_borders: (pages + 1,) page p has segments `page_borders[p - 1]` up to `[p]`.
        page_ties: for two pages, the strongest tie between their segments.
        clues: for the reason of each definition, the terms of its meaning.
        titles, parents: of each section.
        cover: the first page's headings, or its first words.
        signposts: (pages,) which are contents or index.
        page_labels: each page's label.
        folios: the number printed in each page's margin, or 0.
    """

    segments: NDArray[np.void]
    page_borders: NDArray[np.int64]
    ties: Ties
    page_ties: Ties
    reasons: list[str]
    clues: dict[str, list[str]]
    names: Names
    wording: Wording
    titles: list[str]
    parents: list[int]
    cover: str
    signposts: NDArray[np.bool_]
    page_labels: list[str]
    folios: NDArray[np.int32]

    def section_path(self, segment: int) -> tuple[str, ...]:
        """The headings over a segment, outermost first."""
        path, section = [], int(self.segments["section"][segment])
        while section > 0:
            path.append(self.titles[section])
            section = self.parents[section]
        return tuple(filter(None, reversed(path)))


def read_structure(
    pages: Callable[[], Iterable[Page]], outline: Sequence[OutlineEntry], count: int
) -> Structure:
    """Read all of a document's `count` pages, or an excerpt, streaming them twice."""
    layout = read_layout(pages(), count)
    segments, sections = cut_document(pages(), outline, layout)
    records = np.array(
        [(s.page, s.start, s.end, s.kind, s.section, s.box) for s in segments], SEGMENT
    )
    definitions = find_definitions(segments)
    bundles = chain(
        near_ties(segments, sections),
        definition_ties(segments, definitions),
        reference_ties(segments, sections),
    )
    ties, reasons = weave(len(segments), bundles)
    rows = records["page"] - 1
    numbers = range(1, count + 1)
    return Structure(
        segments=records,
        page_borders=np.searchsorted(rows, np.arange(count + 1)),
        ties=ties,
        page_ties=strongest(
            count, rows[ties.borrowers()], rows[ties.lenders], ties.weights, ties.reasons
        ),
        reasons=reasons,
        clues={d.reason: d.clues for d in reversed(definitions)},
        names=find_names(segments),
        wording=read_wording(segments),
        titles=[section.title for section in sections],
        parents=[section.parent for section in sections],
        cover=_cover(segments),
        signposts=np.isin(np.arange(count), rows[records["kind"] == Kind.CONTENTS]),
        folios=np.array([layout.folios.get(number, 0) for number in numbers], np.int32),
        page_labels=[layout.labels.get(number, "") for number in numbers],
    )


def _cover(segments: Sequence[Segment]) -> str:
    first = list(takewhile(lambda segment: segment.page == 1, segments))
    headings = [segment for segment in first if segment.kind == Kind.HEADING]
    return " ".join(segment.text for segment in headings[:COVER_HEADINGS] or first[:1])
