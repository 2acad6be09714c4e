"""The first stage: many volumes against one question, by whole pages."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.retrieval.context import page_totals
from core.retrieval.maxsim import best_matches
from core.retrieval.overview import Overview
from core.retrieval.probe import ABSENT, PRESENT, Probe
from core.retrieval.shelf import Shelf
from core.retrieval.structure.ties import among
from core.retrieval.terms import phrase

# About what parts a good hit from a poor one: a named page comes first unless it is way off.
NAMED_PAGE = 0.25
# Every page borrows this much of a word in the document's name, title or cover.
TITLE = 0.7
# Contents, index and margins name everything and say nothing.
SIGNPOST = 0.8
# Up to this many pages are all scored exactly, in about 10 ms on two cores.
EXHAUSTIVE_PAGES = 8000
# Beyond that, a rough pass picks this many pages for each one wanted, or this share of them all.
SHORTLIST, SHORTLIST_SHARE = 5, 0.01

Rows = slice | NDArray[np.integer]


class Survey:
    """Lives for one search. Rows are those of its overview."""

    def __init__(self, shelf: Shelf, overview: Overview, probe: Probe) -> None:
        self.shelf, self.overview, self.probe = shelf, overview, probe

    def best(self, count: int, context: bool) -> tuple[NDArray[np.integer], NDArray[np.float32]]:
        """The rows of the best `count` pages, and their scores."""
        pages = len(self.overview.owners)
        shortlist = max(SHORTLIST * count, int(SHORTLIST_SHARE * pages))
        large = pages > max(EXHAUSTIVE_PAGES, shortlist)
        scores = self.scores(context, rough=large)
        rows = np.arange(pages)
        if large and self.probe.tokens:
            rows = np.sort(highest(scores, shortlist))
            scores = self._scores_of(rows, context)
        scores[self.overview.left_out] = -np.inf
        chosen = highest(scores, min(count, pages - len(self.overview.left_out)))
        return rows[chosen], scores[chosen]

    def scores(self, context: bool, rough: bool = False) -> NDArray[np.float32]:
        """(rows,) A page matches each column as well as its best segment does."""
        every = slice(None)
        matches, ties = self.matches(every, rough), self.overview.ties if context else None
        return self._adjusted(page_totals(matches, matches, ties, self.probe.weights), every)

    def matches(self, rows: Rows, rough: bool = False) -> NDArray[np.float32]:
        """(rows, columns)"""
        overview, probe = self.overview, self.probe
        owners = overview.owners[rows]
        matches = np.empty((len(owners), len(probe.weights)), np.float32)
        if probe.tokens and rough and overview.on_gpu:
            scanned = overview.on_gpu.best_matches(probe.tokens.vectors, 0)
            matches[:, : probe.first_keyword] = scanned[rows]
        elif probe.tokens and overview.vectors:
            best_matches(probe.tokens, overview.vectors[rows], 0, rough, out=matches)
        matches[:, probe.first_keyword :] = self._keywords[rows]
        for column in np.flatnonzero(self.titled.any(axis=0)):
            named = np.flatnonzero(self.titled[:, column][owners])
            matches[named, column] = with_title(matches[named, column])
        return matches

    @cached_property
    def titled(self) -> NDArray[np.bool_]:
        """(volumes, columns) where all of a column's words are in a volume's name."""
        overview, probe = self.overview, self.probe
        lacking = np.zeros((len(overview.volumes), len(probe.question.words)), bool)
        for i, word in enumerate(probe.question.words):
            for term in phrase(word.text):
                without = np.ones(len(lacking), bool)
                without[overview.titled.get(term, [])] = False
                lacking[:, i] |= without
        return probe.words.any(axis=1) & (lacking.astype(np.float32) @ probe.words.T == 0)

    @cached_property
    def favour(self) -> NDArray[np.float32]:
        """(rows,) What pages gain because the question names them."""
        overview = self.overview
        named = np.zeros(len(overview.owners), bool)
        for first, last in self.probe.question.pages():
            from_end = overview.numbers - 1 - np.diff(overview.borders)[overview.owners]
            # A reader may mean the number in the margin, or the one that a viewer shows.
            for numbers in (overview.folios, overview.numbers, from_end):
                named |= (first <= numbers) & (numbers <= last) & (numbers != 0)
        return named * np.float32(NAMED_PAGE)

    @cached_property
    def _keywords(self) -> NDArray[np.float32]:
        """(rows, keywords)"""
        overview = self.overview
        matches = np.full((len(overview.owners), len(self.probe.keywords)), ABSENT, np.float32)
        for column, sighting in enumerate(self.probe.keywords):
            for key in sighting.pages.keys() & overview.places.keys():
                before = overview.borders[overview.places[key]] - 1
                matches[np.add(sighting.pages[key], before), column] = PRESENT
        return matches

    def _scores_of(self, rows: NDArray[np.integer], context: bool) -> NDArray[np.float32]:
        """Exact scores, from a scan of these pages and their lenders only."""
        ties = self.overview.ties.of(rows)
        needed, places = among(len(self.overview.owners), rows, ties.lenders)
        matches = self.matches(needed)
        local = replace(ties, lenders=places[ties.lenders]) if context else None
        totals = page_totals(matches[places[rows]], matches, local, self.probe.weights)
        return self._adjusted(totals, rows)

    def _adjusted(self, totals: NDArray[np.float32], rows: Rows) -> NDArray[np.float32]:
        totals[self.overview.signposts[rows]] *= SIGNPOST
        return totals + self.favour[rows]


def with_title(matches: NDArray[np.float32]) -> NDArray[np.float32]:
    """The document's name is the outermost heading: it holds on every page."""
    return matches + TITLE * np.maximum(PRESENT - matches, 0)


def highest(scores: NDArray[np.floating], count: int) -> NDArray[np.intp]:
    """The positions of the highest `count` scores, in no order."""
    return np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
