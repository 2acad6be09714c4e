"""What some segments borrow for one question, from whom and why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from core.retrieval.context import NO_TIE, borrow, lender_ranks
from core.retrieval.hops import Hop
from core.retrieval.matching import Matching
from core.retrieval.structure.segments import Kind
from core.retrieval.structure.ties import Ties, among, weave
from core.retrieval.terms import phrase

# Real context comes from a few places. Words gathered one by one from many are a coincidence,
# so past this many lenders, headings aside, a loan keeps only a share.
LENDERS, STRAY = 3, 0.5
# One word of a definition may stand in a question by chance; two seldom do.
CLUES = 2


@dataclass(frozen=True)
class Loan:
    """What one segment lent to another: `gains` for each column, weighted."""

    segment: int
    reason: str
    gains: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Lending:
    """Each array is (segments, columns).

    Attributes:
        own: the matches before borrowing.
        lenders: the segment that each gain came from, or `NO_TIE`.
        reasons: positions in `phrases`.
    """

    own: NDArray[np.float32]
    gains: NDArray[np.float32]
    lenders: NDArray[np.integer]
    reasons: NDArray[np.integer]
    phrases: list[str]

    def loans(self, row: int, weights: NDArray[np.float32]) -> tuple[Loan, ...]:
        """One segment's loans, largest first."""
        loans = []
        for lender in set(self.lenders[row].tolist()) - {NO_TIE}:
            gains = self.gains[row] * weights * (self.lenders[row] == lender)
            loans.append(Loan(lender, self.phrases[self.reasons[row, gains.argmax()]], gains))
        return tuple(sorted(loans, key=lambda loan: -loan.gains.sum()))


def lend(
    matching: Matching, rows: NDArray[np.integer], hops: Sequence[Hop], context: bool
) -> Lending:
    """Borrow along the structure's ties, and the question's description along its hops too.

    Without `context`, a segment borrows only within its own page.
    """
    structure, probe = matching.structure, matching.probe
    ties, pages = structure.ties.of(rows), structure.segments["page"]
    in_force = _in_force(matching, ties.reasons)
    if not context:
        in_force &= pages[ties.lenders] == pages[rows[ties.borrowers()]]
    ties = replace(ties, weights=ties.weights * in_force)
    leaps, phrases = weave(len(rows), (b for hop in hops for b in hop.bundles(rows, ties)))
    leaps = replace(leaps, reasons=leaps.reasons + len(structure.reasons))
    needed, places = among(len(pages), rows, ties.lenders, leaps.lenders)
    matches = matching.segments(needed)
    own = matches[places[rows]]

    def along(ties: Ties) -> tuple[NDArray[np.float32], NDArray[np.integer], NDArray[np.integer]]:
        gains, sources = borrow(own, matches, replace(ties, lenders=places[ties.lenders]))
        # As an index, NO_TIE picks the item appended here.
        return gains, np.append(ties.lenders, NO_TIE)[sources], np.append(ties.reasons, 0)[sources]

    gains, lenders, reasons = near = along(ties)
    if hops:
        far = along(leaps)
        leapt = probe.describing & (far[0] > gains)
        gains, lenders, reasons = (np.where(leapt, *pair) for pair in zip(far, near, strict=True))
    stray = lender_ranks(gains * probe.weights, lenders) >= LENDERS
    gains[stray & (structure.segments["kind"][lenders] != Kind.HEADING)] *= STRAY
    return Lending(own, gains, lenders, reasons, structure.reasons + phrases)


def _in_force(matching: Matching, reasons: NDArray[np.int32]) -> NDArray[np.bool_]:
    """A definition lends only to a question with its term, or words of its meaning."""
    structure, terms = matching.structure, set(phrase(matching.probe.question.text))
    used, places = among(len(structure.reasons), reasons)
    holds = [
        not (clues := structure.clues.get(reason))
        or terms.issuperset(phrase(reason)[1:])
        or len(terms.intersection(clues)) >= min(len(clues), CLUES)
        for reason in map(structure.reasons.__getitem__, used.tolist())
    ]
    return np.array(holds, bool)[places[reasons]]
