"""The ways of ranking pages that can be set side by side."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.encoders.encoder import Encoder
from core.encoders.recipe import MAX_POOL, PAPER_WINDOW, Recipe
from core.encoders.vectors import unit_length
from core.errors import CmdrError
from core.retrieval.question import read_question
from core.retrieval.results import SearchOptions
from core.retrieval.searcher import Searcher
from core.retrieval.shelf import Shelf, Volume
from core.retrieval.terms import phrase

Ranking = list[tuple[str, int]]
"""Document names and pages, best first."""


class Scope:
    """The documents that a question is searched within."""

    def __init__(self, shelf: Shelf, volumes: Sequence[Volume], encoder: Encoder) -> None:
        self._shelf, self._volumes, self._encoder = shelf, volumes, encoder
        self._searcher = Searcher(shelf)

    def search(self, query: str, k: int, context: bool = True, plain: bool = False) -> Ranking:
        options = SearchOptions(k=k, context=context, plain=plain)
        result = self._searcher.search(query, self._volumes, self._encoder, options)
        return [(hit.doc, hit.page) for hit in result.hits]

    def maxsim(self, query: str, k: int) -> Ranking:
        return self.search(query, k, context=False, plain=True)

    def padded(self, query: str, k: int) -> Ranking:
        """Each MaxSim hit, then the page after it and the page before."""
        lengths = {volume.name: volume.pages for volume in self._volumes}
        pages = ((doc, page + step) for doc, page in self.maxsim(query, k) for step in (0, 1, -1))
        return [(doc, page) for doc, page in dict.fromkeys(pages) if 1 <= page <= lengths[doc]][:k]

    def bm25(self, query: str, k: int) -> Ranking:
        names = {volume.key: volume.name for volume in self._volumes}
        terms = {term for word in read_question(query).words for term in phrase(word.text)}
        matches = self._shelf.match([[term] for term in sorted(terms)], self._volumes, k)
        return [(names[match.key], match.page) for match in matches]

    def mean_pooled(self, query: str, k: int) -> Ranking:
        """The cosine between the question's mean vector and the mean of each page's patches."""
        asked = self._encoder.encode_query(query).vectors.mean(axis=0)
        scores = {}
        for volume in self._volumes:
            for page in self._shelf.vectors(volume):
                if len(page.vectors):
                    total = page.vectors[page.members].sum(axis=0, keepdims=True, dtype=np.float32)
                    scores[volume.name, page.page] = float(unit_length(total)[0] @ asked)
        return sorted(scores, key=lambda page: -scores[page])[:k]


@dataclass(frozen=True)
class Method:
    """A ranking, on an index that may differ from the library's in its window or its pooling."""

    name: str
    description: str
    rank: Callable[[Scope, str, int], Ranking]
    window: int | None = None
    pool: int | None = None

    def recipe(self, base: Recipe) -> Recipe:
        if self.window:
            base = replace(base, window=self.window, stride=max(1, self.window // 2))
        return replace(base, pool=self.pool or base.pool)


_NAMED = (
    Method("bm25", "BM25 on stemmed words", Scope.bm25),
    Method("mean", "one mean vector a page, in place of MaxSim", Scope.mean_pooled),
    Method("alone", "pages encoded alone, plain MaxSim", Scope.maxsim, window=1),
    Method("padded", "alone, each hit followed by its neighbours", Scope.padded, window=1),
    Method("joint", "joint windows (w=4, s=2), plain MaxSim", Scope.maxsim, PAPER_WINDOW),
    Method("paper", "joint windows, unpooled, plain MaxSim", Scope.maxsim, PAPER_WINDOW, pool=1),
    Method("no-context", "search --no-context", partial(Scope.search, context=False)),
    Method(
        "joint-no-context",
        "search --no-context, on joint windows",
        partial(Scope.search, context=False),
        PAPER_WINDOW,
    ),
    Method("context", "search, with context scoring", Scope.search),
    Method("joint-context", "search, on joint windows", Scope.search, PAPER_WINDOW),
)
USUAL = ("bm25", "alone", "padded", "context")
EVERY = (*(method.name for method in _NAMED), "pool-1", "pool-2", "pool-5")


def choose_methods(names: Sequence[str]) -> list[Method]:
    """The methods named, where "all" stands for the full table; the usual ones if none is."""
    named = (each for name in names or USUAL for each in (EVERY if name == "all" else [name]))
    return [_find(name) for name in dict.fromkeys(named)]


def _find(name: str) -> Method:
    for method in _NAMED:
        if method.name == name:
            return method
    if (found := re.fullmatch(r"pool-([1-9]\d?)", name)) and int(found[1]) <= MAX_POOL:
        return Method(
            name, f"search, at pooling factor {found[1]}", Scope.search, pool=int(found[1])
        )
    names = ", ".join(method.name for method in _NAMED)
    raise CmdrError(
        f"There is no method {name!r}; choose from {names} or pool-1 to pool-{MAX_POOL}."
    )
