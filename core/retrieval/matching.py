"""One volume against one question: how well each page and segment matches each column."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.retrieval.keywords import Texts
from core.retrieval.maxsim import best_matches
from core.retrieval.probe import ABSENT, PRESENT
from core.retrieval.structure.ties import gather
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
        structure = self.structure
        for column, sighting in enumerate(probe.keywords, probe.first_keyword):
            if sighted := sighting.pages.get(self.volume.key):
                pages = np.intersect1d(structure.segments["page"][segments], sighted)
                on_pages, _ = gather(structure.page_borders, pages - 1)
                holders = structure.wording.holding(sighting.keyword.spellings, on_pages)
                matches[np.isin(segments, holders), column] = PRESENT
        matches[:, self._titled] = with_title(matches[:, self._titled])
        return matches

    def text(self, segment: int) -> str:
        record = self.structure.segments[segment]
        return self.texts[int(record["page"])].page.text[record["start"] : record["end"]]
