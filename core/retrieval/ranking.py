"""Two-stage scoring: whole pages pick the candidates, and their segments rank them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from core.retrieval.context import NO_TIE, borrow
from core.retrieval.hops import Hop, find_hops
from core.retrieval.matching import Matching
from core.retrieval.structure.segments import Kind
from core.retrieval.structure.ties import Ties, gather, weave

# Pages that get segment scoring, beyond the number of hits wanted.
CANDIDATES = 40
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
    """The first stage. Hops aside, no segment of a page scores more than this."""
    matches, structure = matching.pages, matching.structure
    if context:
        matches = matches + borrow(matches, matches, structure.page_ties)[0]
    discounts = np.where(structure.signposts, SIGNPOST, 1)
    return (matches @ matching.probe.weights) * discounts + matching.favour


def rank(matchings: Sequence[Matching], count: int, context: bool) -> list[Candidate]:
    """At least the best `count` pages of these volumes, best first."""
    scores = [page_scores(matching, context) for matching in matchings]
    every = np.concatenate(scores)
    wanted = min(count + CANDIDATES, len(every))
    chosen = np.zeros(len(every), bool)
    chosen[np.argpartition(-every, wanted - 1)[:wanted]] = True
    masks = np.split(chosen, np.cumsum([len(part) for part in scores[:-1]], dtype=int))
    leader = max(range(len(scores)), key=lambda i: scores[i].max())
    hops = {leader: list(find_hops(matchings[leader]))} if context else {}
    candidates = []
    for i, (matching, mask) in enumerate(zip(matchings, masks, strict=True)):
        for hop in hops.get(i, []):
            mask[matching.structure.segments["page"][hop.mentions] - 1] = True
        if mask.any():
            candidates += score_pages(matching, np.flatnonzero(mask) + 1, context, hops.get(i, []))
    return sorted(candidates, key=lambda candidate: -candidate.score)


def score_pages(
    matching: Matching, pages: NDArray[np.integer], context: bool, hops: Sequence[Hop] = ()
) -> list[Candidate]:
    """The second stage, on these pages, in ascending order, and on their lenders only."""
    structure, probe = matching.structure, matching.probe
    rows, borders = gather(structure.page_borders, pages - 1)
    ties = structure.ties.of(rows) if context else weave(len(rows), [])[0]
    leaps, names = weave(len(rows), (b for hop in hops for b in hop.bundles(rows, ties)))
    needed = np.unique(np.concatenate([rows, ties.lenders, leaps.lenders]))
    matches = matching.segments(needed)
    own = matches[np.searchsorted(needed, rows)]
    (gains, sources), (leap_gains, leap_sources) = (
        borrow(own, matches, replace(t, lenders=np.searchsorted(needed, t.lenders).astype("i4")))
        for t in (ties, leaps)
    )
    leapt = probe.describing & (leap_gains > gains)
    gains = np.where(leapt, leap_gains, gains) * probe.weights
    own *= probe.weights
    sources[leapt], leap_sources[~leapt] = NO_TIE, NO_TIE
    scores = (own + gains).sum(axis=1)
    scores[structure.segments["kind"][rows] >= Kind.MARGIN] *= SIGNPOST
    candidates = []
    for page, first, last in zip(pages.tolist(), borders[:-1], borders[1:], strict=True):
        order = first + np.argsort(-scores[first:last], kind="stable")
        best = order[0]
        loans = _loans(ties, structure.reasons, sources[best], gains[best])
        loans += _loans(leaps, names, leap_sources[best], gains[best])
        loans.sort(key=lambda loan: -loan.gains.sum())
        score = float(scores[best] + matching.favour[page - 1])
        segments = tuple(rows[order].tolist())
        candidates.append(Candidate(matching, page, score, segments, own[best], tuple(loans)))
    return candidates


def _loans(
    ties: Ties, reasons: list[str], sources: NDArray[np.int64], gains: NDArray[np.float32]
) -> list[Loan]:
    return [
        Loan(int(ties.lenders[tie]), reasons[ties.reasons[tie]], gains * (sources == tie))
        for tie in sorted(set(sources.tolist()) - {NO_TIE})
    ]
