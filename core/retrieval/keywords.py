"""Finds keywords: on which pages through the full-text index, then where on a page."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

from core.documents.page import Page
from core.retrieval.question import Keyword
from core.retrieval.shelf import Shelf, Volume
from core.retrieval.terms import located_terms

# A keyword on more pages than this tells little, and only its best pages are kept.
MOST_PAGES = 2000


@dataclass(frozen=True, eq=False)
class Sighting:
    """Where a keyword stands.

    Attributes:
        pages: page numbers by document key, the best by BM25 first.
        rarity: 1 for a keyword on one page, 0 for one on every page.
    """

    keyword: Keyword
    pages: dict[str, list[int]]
    rarity: float


def sight(shelf: Shelf, keyword: Keyword, volumes: Sequence[Volume]) -> Sighting:
    matches = shelf.match(keyword.spellings, volumes, MOST_PAGES)
    pages = defaultdict(list)
    for match in matches:
        pages[match.key].append(match.page)
    total = sum(volume.pages for volume in volumes) + 1
    return Sighting(keyword, dict(pages), log(total / max(len(matches), 1)) / log(total))


class PageText:
    """A page, and where its terms stand."""

    def __init__(self, page: Page) -> None:
        self.page = page

    @cached_property
    def _located(self) -> tuple[list[str], list[re.Match[str]]]:
        return located_terms(self.page.text)

    def find(self, keyword: Keyword) -> list[tuple[int, int]]:
        """The start and end of each occurrence."""
        terms, places = self._located
        found = []
        for spelling in keyword.spellings:
            first = -1
            for _ in range(terms.count(spelling[0])):
                first = terms.index(spelling[0], first + 1)
                if tuple(terms[first : first + len(spelling)]) == spelling:
                    found.append((places[first].start(), places[first + len(spelling) - 1].end()))
        return found

    def words_of(self, keywords: Iterable[Keyword]) -> list[int]:
        """The rows of `Page.boxes` that these keywords cover."""
        runs = (self.page.words_in(*span) for keyword in keywords for span in self.find(keyword))
        return [row for run in runs for row in range(run.start, run.stop)]


class Texts:
    """The pages of one volume that one search has needed, each read once."""

    def __init__(self, shelf: Shelf, volume: Volume) -> None:
        self._shelf, self._volume = shelf, volume
        self._pages: dict[int, PageText] = {}

    def __getitem__(self, number: int) -> PageText:
        if number not in self._pages:
            (page,) = self._shelf.pages(self._volume, [number])
            self._pages[number] = PageText(page)
        return self._pages[number]
