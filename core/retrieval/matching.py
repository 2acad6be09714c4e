"""One volume against one question: how well each page and segment matches each column."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.retrieval.keywords import Texts
from core.retrieval.loaded import Loaded
from core.retrieval.maxsim import best_matches
from core.retrieval.probe import ABSENT, PRESENT, Probe
from core.retrieval.question import Keyword
from core.retrieval.shelf import Shelf, Volume

# About what parts a good hit from a poor one: a named page comes first unless it is way off.
NAMED_PAGE = 0.25

_PLACES = {"cover": 1, "title": 1, "front": 1, "first": 1, "second": 2, "third": 3, "last": 0}


class Matching:
    """Lives for one search, and computes nothing twice."""

    def __init__(self, shelf: Shelf, volume: Volume, loaded: Loaded, probe: Probe) -> None:
        self.volume, self.probe = volume, probe
        self.structure, self.scannable = loaded.structure, loaded.scannable
        self.texts = Texts(shelf, volume)

    @cached_property
    def pages(self) -> NDArray[np.float32]:
        """(pages, columns) The scan of the whole document."""
        probe = self.probe
        matches = np.full((self.volume.pages, len(probe.weights)), ABSENT, np.float32)
        if probe.tokens and self.scannable:
            scanned = best_matches(
                probe.tokens, self.scannable.vectors, self.scannable.page_borders
            )
            matches[:, : probe.first_keyword] = np.maximum(scanned, 0)
        for column, sighting in enumerate(probe.keywords, probe.first_keyword):
            matches[np.array(sighting.pages.get(self.volume.key, []), int) - 1, column] = PRESENT
        return matches

    @cached_property
    def favour(self) -> NDArray[np.float32]:
        """(pages,) What pages gain because the question names them."""
        favour = np.zeros(self.volume.pages, np.float32)
        for name in self.probe.question.pages():
            number = int(name[:6]) if name.isdecimal() else _PLACES[name]
            favour[number - 1 : number or None] = NAMED_PAGE
            if name.isdecimal() and number:
                labelled = np.array(self.structure.page_labels) == name
                favour[labelled | (self.structure.folios == number)] = NAMED_PAGE
        return favour

    def segments(self, segments: NDArray[np.integer]) -> NDArray[np.float32]:
        """(segments, columns) for some segments, in ascending order."""
        probe = self.probe
        matches = np.full((len(segments), len(probe.weights)), ABSENT, np.float32)
        if probe.tokens and self.scannable:
            scanned = best_matches(probe.tokens, *self.scannable.of_segments(segments))
            matches[:, : probe.first_keyword] = np.maximum(scanned, 0)
        pages = set(self.structure.segments["page"][segments].tolist())
        for column, sighting in enumerate(probe.keywords, probe.first_keyword):
            holders = self.holders(
                sighting.keyword, pages.intersection(sighting.pages.get(self.volume.key, ()))
            )
            matches[np.isin(segments, holders), column] = PRESENT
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
