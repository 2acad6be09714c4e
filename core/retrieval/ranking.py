"""Two-stage scoring: whole pages pick the candidates, and their segments rank them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.retrieval.hops import Hop, find_hops
from core.retrieval.lending import Lending, Loan, lend
from core.retrieval.matching import Matching
from core.retrieval.probe import Probe
from core.retrieval.structure.segments import Kind
from core.retrieval.structure.ties import gather
from core.retrieval.survey import SIGNPOST, Survey

# Pages that get segment scoring, beyond the number of hits wanted.
CANDIDATES = 40
# A segment that holds every word needs no context, and must not lose to the text after it, which
# borrows all of its matches. It gains this share of how far its weakest word is from unmatched.
WHOLE, UNMATCHED = 0.2, 0.35


@dataclass(frozen=True, eq=False)
class Candidate:
    """A page and its score.

    Attributes:
        segments: the page's, best first.
        row: the best segment's in `lending`.
    """

    matching: Matching
    page: int
    score: float
    segments: tuple[int, ...]
    lending: Lending
    row: int

    @property
    def own(self) -> NDArray[np.float32]:
        """(columns,) the best segment's own matches, weighted."""
        return self.lending.own[self.row] * self.matching.probe.weights

    @cached_property
    def loans(self) -> tuple[Loan, ...]:
        """The best segment's, largest first."""
        return self.lending.loans(self.row, self.matching.probe.weights)


def rank(surveys: Sequence[Survey], count: int, context: bool) -> list[Candidate]:
    """At least the best `count` pages of these surveys, best first."""
    found = [
        (score, survey, row)
        for survey in surveys
        for row, score in zip(*survey.best(count + CANDIDATES, context), strict=True)
    ]
    chosen: dict[tuple[Survey, int], set[int]] = {}
    for _, survey, row in sorted(found, key=lambda item: (-item[0], item[2]))[: count + CANDIDATES]:
        overview = survey.overview
        chosen.setdefault((survey, overview.owners[row]), set()).add(overview.numbers[row])
    candidates: list[Candidate] = []
    for (survey, place), pages in chosen.items():
        matching = Matching(survey, place)
        # Hops are followed within the volume of the best page.
        hops = list(find_hops(matching)) if context and not candidates else []
        for hop in hops:
            pages.update(matching.structure.segments["page"][hop.mentions])
        candidates += score_pages(matching, np.array(sorted(pages)), context, hops)
    return sorted(candidates, key=lambda candidate: -candidate.score)


def score_pages(
    matching: Matching, pages: NDArray[np.integer], context: bool, hops: Sequence[Hop] = ()
) -> list[Candidate]:
    """The second stage, on these pages, in ascending order, and on their lenders only."""
    structure, probe = matching.structure, matching.probe
    rows, borders = gather(structure.page_borders, pages - 1)
    lending = lend(matching, rows, hops, context)
    whole = WHOLE * np.maximum(_weakest_word(lending.own, probe) - UNMATCHED, 0)
    scores = ((lending.own + lending.gains) * probe.weights).sum(axis=1) + whole
    scores[structure.segments["kind"][rows] >= Kind.MARGIN] *= SIGNPOST
    candidates = []
    for page, first, last in zip(pages.tolist(), borders[:-1], borders[1:], strict=True):
        order = first + np.argsort(-scores[first:last], kind="stable")
        best = order[0]
        score = float(scores[best] + matching.favour[page - 1])
        segments = tuple(rows[order].tolist())
        candidates.append(Candidate(matching, page, score, segments, lending, best))
    return candidates


def _weakest_word(matches: NDArray[np.float32], probe: Probe) -> NDArray[np.float32]:
    """(segments,) the match of the word that each segment matches least."""
    shares = probe.words * probe.weights[:, None]
    shares = shares[:, shares.any(axis=0)]
    by_word = matches @ (shares / shares.sum(axis=0))
    return by_word.min(axis=1) if by_word.size else np.zeros(len(matches), np.float32)
