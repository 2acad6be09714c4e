"""Two-stage scoring: whole pages pick the candidates, and their segments rank them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from core.retrieval.context import NO_TIE, borrow
from core.retrieval.matching import Matching
from core.retrieval.structure.segments import Kind
from core.retrieval.structure.ties import Ties, gather

# Pages that get segment scoring, beyond the number of hits wanted.
CANDIDATES = 50
# Contents, index and margins name everything and say nothing.
SIGNPOST = 0.8


@dataclass(frozen=True)
class Loan:
    """What one segment lent to a candidate's best segment: `gains` for each column, weighted."""

    segment: int
    reason: str
    gains: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A page and its score.

    Attributes:
        segments: the page's, best first.
        own: (columns,) the best segment's own matches, weighted.
        loans: largest first.
    """

    matching: Matching
    page: int
    score: float
    segments: tuple[int, ...]
    own: NDArray[np.float32]
    loans: tuple[Loan, ...]


def page_scores(matching: Matching, context: bool) -> NDArray[np.float32]:
    """The first stage. With context, no segment of a page scores more than this."""
    matches = matching.pages
    if context:
        matches = matches + borrow(matches, matches, matching.structure.page_ties)[0]
    return matches @ matching.probe.weights


def rank(matchings: Sequence[Matching], count: int, context: bool) -> list[Candidate]:
    """At least the best `count` pages of these volumes, best first."""
    scores = [page_scores(matching, context) for matching in matchings]
    every = np.concatenate(scores)
    wanted = min(count + CANDIDATES, len(every))
    chosen = np.zeros(len(every), bool)
    chosen[np.argpartition(-every, wanted - 1)[:wanted]] = True
    candidates = []
    for matching, mask in zip(
        matchings,
        np.split(chosen, np.cumsum([len(s) for s in scores[:-1]], dtype=int)),
        strict=True,
    ):
        if mask.any():
            candidates += score_pages(matching, np.flatnonzero(mask) + 1, context)
    return sorted(candidates, key=lambda candidate: -candidate.score)


def score_pages(matching: Matching, pages: NDArray[np.integer], context: bool) -> list[Candidate]:
    """The second stage, on these pages and their lenders only."""
    structure, weights = matching.structure, matching.probe.weights
    rows, borders = gather(structure.page_borders, pages - 1)
    ties = structure.ties.of(rows)
    needed = np.union1d(rows, ties.lenders) if context else rows
    matches = matching.segments(needed)
    own = matches[np.searchsorted(needed, rows)]
    if context:
        local = replace(ties, lenders=np.searchsorted(needed, ties.lenders).astype(np.int32))
        gains, sources = borrow(own, matches, local)
    else:
        gains, sources = np.zeros_like(own), np.full(own.shape, NO_TIE)
    scores = (own + gains) @ weights
    scores[structure.segments["kind"][rows] >= Kind.MARGIN] *= SIGNPOST
    candidates = []
    for page, first, last in zip(pages.tolist(), borders[:-1], borders[1:], strict=True):
        order = first + np.argsort(-scores[first:last], kind="stable")
        best = order[0]
        loans = _loans(ties, structure.reasons, sources[best], gains[best] * weights)
        segments = tuple(rows[order].tolist())
        candidates.append(
            Candidate(matching, page, float(scores[best]), segments, own[best] * weights, loans)
        )
    return candidates


def _loans(
    ties: Ties, reasons: list[str], sources: NDArray[np.int64], gains: NDArray[np.float32]
) -> tuple[Loan, ...]:
    loans = [
        Loan(int(ties.lenders[tie]), reasons[ties.reasons[tie]], gains * (sources == tie))
        for tie in set(sources.tolist()) - {NO_TIE}
    ]
    return tuple(sorted(loans, key=lambda loan: -loan.gains.sum()))
