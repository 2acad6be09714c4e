"""One volume against one question: how well each page and segment matches each column."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.retrieval.keywords import Texts
from core.retrieval.maxsim import best_matches
from core.retrieval.probe import ABSENT, PRESENT
from core.retrieval.question import Keyword
from core.retrieval.survey import Survey, with_title


class Matching:
    """The volume at `place` in a survey. Lives for one search."""

    def __init__(self, survey: Survey, place: int) -> None:
        overview, loaded = survey.overview, survey.overview.loaded[place]
        self.volume, self.probe = overview.volumes[place], survey.probe
        self.structure, self.scannable = loaded.structure, loaded.scannable
        self.texts = Texts(survey.shelf, self.volume)
        self._survey, self._rows, self._titled = (
            survey,
            overview.rows_of(place),
            survey.titled[place],
        )
        self.favour = survey.favour[self._rows]

    @cached_property
    def pages(self) -> NDArray[np.float32]:
        """(pages, columns)"""
        return self._survey.matches(self._rows)

    def segments(self, segments: NDArray[np.integer]) -> NDArray[np.float32]:
        """(segments, columns) for some segments, in ascending order."""
        probe = self.probe
        matches = np.full((len(segments), len(probe.weights)), ABSENT, np.float32)
        if probe.tokens and self.scannable:
            best_matches(probe.tokens, self.scannable.of_segments(segments), 0, out=matches)
        pages = set(self.structure.segments["page"][segments].tolist())
        for column, sighting in enumerate(probe.keywords, probe.first_keyword):
            holders = self.holders(
                sighting.keyword, pages.intersection(sighting.pages.get(self.volume.key, ()))
            )
            matches[np.isin(segments, holders), column] = PRESENT
        matches[:, self._titled] = with_title(matches[:, self._titled])
        return matches

    def holders(self, keyword: Keyword, pages: set[int]) -> list[int]:
        """The segments of these pages in which the keyword stands."""
        self.texts.fetch(pages)
        found = []
        for page in pages:
            first, last = self.structure.page_borders[page - 1 : page + 1]
            on_page = self.structure.segments[first:last]
            for start, end in self.texts[page].find(keyword):
                found += (
                    first + np.flatnonzero((on_page["start"] < end) & (start < on_page["end"]))
                ).tolist()
        return found

    def text(self, segment: int) -> str:
        record = self.structure.segments[segment]
        return self.texts[int(record["page"])].page.text[record["start"] : record["end"]]
