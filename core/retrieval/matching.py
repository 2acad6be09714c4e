"""One volume against one question: how well each page and segment matches each column."""

from functools import cached_property
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from core.retrieval.keywords import Texts
from core.retrieval.loaded import Loaded
from core.retrieval.maxsim import best_matches
from core.retrieval.probe import ABSENT, PRESENT, Probe
from core.retrieval.question import Keyword
from core.retrieval.shelf import Shelf, Volume
from core.retrieval.terms import index_terms, phrase

# About what parts a good hit from a poor one: a named page comes first unless it is way off.
NAMED_PAGE = 0.25
# Every page borrows this much of a word in the document's name, title or cover.
TITLE = 0.7


class Matching:
    """Lives for one search, and computes nothing twice."""

    def __init__(self, shelf: Shelf, volume: Volume, loaded: Loaded, probe: Probe) -> None:
        self.volume, self.probe = volume, probe
        self.structure, self.scannable = loaded.structure, loaded.scannable
        self.texts = Texts(shelf, volume)

    @cached_property
    def scan(self) -> NDArray[np.float32]:
        """(pages, tokens) MaxSim over the whole document."""
        if not (self.probe.tokens and self.scannable):
            return np.zeros((self.volume.pages, 0), np.float32)
        return best_matches(self.probe.tokens, self.scannable.vectors, self.scannable.page_borders)

    @cached_property
    def pages(self) -> NDArray[np.float32]:
        """(pages, columns)"""
        probe = self.probe
        matches = np.full((self.volume.pages, len(probe.weights)), ABSENT, np.float32)
        matches[:, : probe.first_keyword] = np.maximum(self.scan, 0)
        for column, sighting in enumerate(probe.keywords, probe.first_keyword):
            matches[np.array(sighting.pages.get(self.volume.key, []), int) - 1, column] = PRESENT
        return self._with_title(matches)

    @cached_property
    def favour(self) -> NDArray[np.float32]:
        """(pages,) What pages gain because the question names them."""
        count, folios = self.volume.pages, self.structure.folios
        named = np.zeros(count, bool)
        for first, last in self.probe.question.pages():
            # A reader may mean the number in the margin, or the one that a viewer shows.
            for numbers in (folios, np.arange(1, count + 1), np.arange(-count, 0)):
                named |= (first <= numbers) & (numbers <= last) & (numbers != 0)
        return named * np.float32(NAMED_PAGE)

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
        return self._with_title(matches)

    def _with_title(self, matches: NDArray[np.float32]) -> NDArray[np.float32]:
        """The document's name is the outermost heading: it holds on every page."""
        return matches + self._titled * np.maximum(PRESENT - matches, 0)

    @cached_property
    def _titled(self) -> NDArray[np.float32]:
        """(columns,) `TITLE` for those whose words all name this document, else 0."""
        volume, probe = self.volume, self.probe
        terms = set(
            index_terms(f"{PurePath(volume.name).stem} {volume.title} {self.structure.cover}")
        )
        others = [not terms.issuperset(phrase(word.text)) for word in probe.question.words]
        naming = probe.words.any(axis=1) & ~probe.words[:, others].any(axis=1)
        return np.where(naming, TITLE, 0).astype(np.float32)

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
