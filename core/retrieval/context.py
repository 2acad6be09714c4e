"""Context scoring: a segment may borrow a query token's match from another, at a discount.

    score(p) = Σ_t  M[p,t] + max(0, max_c  weight(p,c) · (M[c,t] − M[p,t]))

The same function serves whole pages, with the strongest tie between two pages as the weight.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from core.encoders.threads import share_out
from core.retrieval.structure.ties import Bundle, Ties, weave

NO_TIE = -1
# Ties followed by one thread at a time: enough work to pay for handing it over.
BLOCK_TIES = 65_536


def borrow(
    own: NDArray[np.float32], matches: NDArray[np.float32], ties: Ties
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """What each row gains from its lenders.

    Args:
        own: (rows, tokens) the matches of the rows of `ties`.
        matches: (lenders, tokens) the matches that `ties.lenders` point to.

    Returns:
        (rows, tokens) each: the gain, and the position in `ties` that gave it, or `NO_TIE`.
    """
    gains = np.zeros_like(own)
    sources = np.full(own.shape, NO_TIE, np.int32)
    _borrow(own, matches, ties.borders, ties.lenders, ties.weights, gains, sources)
    return gains, sources


def page_totals(
    own: NDArray[np.float32],
    matches: NDArray[np.float32],
    ties: Ties | None,
    weights: NDArray[np.float32],
) -> NDArray[np.float32]:
    """(rows,) `(own + gains) @ weights`. Unlike `borrow`, it keeps nothing for each token."""
    if ties is None:
        return np.einsum("rt,t->r", own, weights)
    totals = np.empty(len(own), np.float32)

    def add_up(rows: slice) -> None:
        borders = ties.borders[rows.start :]
        _add_up(own[rows], matches, borders, ties.lenders, ties.weights, weights, totals[rows])

    share_out(add_up, np.diff(ties.borders), BLOCK_TIES)
    return totals


def compile_kernels() -> None:
    """Now, and not during the first search. It takes a second once, and is then kept."""
    matches, (ties, _) = np.zeros((1, 1), np.float32), weave(1, [Bundle(0, 0, 1, "")])
    page_totals(matches, matches, ties, matches[0])
    lender_ranks(borrow(matches, matches, ties)[0], np.zeros((1, 1), np.int64))


@numba.njit(nogil=True, cache=True)
def lender_ranks(gains: NDArray[np.float32], lenders: NDArray[np.integer]) -> NDArray[np.int64]:
    """(rows, tokens) for each gain, how many of its row's lenders gave more in all than its own."""
    rows, tokens = gains.shape
    ranks = np.zeros((rows, tokens), np.int64)
    seen, totals = np.empty(tokens, lenders.dtype), np.empty(tokens)
    places = np.empty(tokens, np.intp)
    for row in range(rows):
        count = 0
        for token in range(tokens):
            place = 0
            while place < count and seen[place] != lenders[row, token]:
                place += 1
            if place == count:
                seen[place], totals[place], count = lenders[row, token], 0, count + 1
            totals[place] += gains[row, token]
            places[token] = place
        for place in range(count):
            for token in range(tokens):
                ranks[row, token] += totals[place] > totals[places[token]]
    return ranks


@numba.njit(inline="always")
def _gain(weight: np.float32, lent: np.float32, own: np.float32) -> np.float32:
    return weight * (lent - own)


@numba.njit(nogil=True, cache=True)
def _borrow(
    own: NDArray[np.float32],
    matches: NDArray[np.float32],
    borders: NDArray[np.int64],
    lenders: NDArray[np.int32],
    weights: NDArray[np.float32],
    gains: NDArray[np.float32],
    sources: NDArray[np.int32],
) -> None:
    for row in range(len(own)):
        for tie in range(borders[row], borders[row + 1]):
            lender, weight = np.uintp(lenders[tie]), weights[tie]
            # Without a branch, so that it runs on all tokens at once.
            for token in range(own.shape[1]):
                gain = _gain(weight, matches[lender, token], own[row, token])
                best = gains[row, token]
                sources[row, token] += np.int32(gain > best) * np.int32(tie - sources[row, token])
                gains[row, token] = max(best, gain)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _add_up(
    own: NDArray[np.float32],
    matches: NDArray[np.float32],
    borders: NDArray[np.int64],
    lenders: NDArray[np.int32],
    discounts: NDArray[np.float32],
    weights: NDArray[np.float32],
    totals: NDArray[np.float32],
) -> None:
    gains = np.empty(len(weights), np.float32)
    for row in range(len(own)):
        gains[:] = 0
        for tie in range(borders[row], borders[row + 1]):
            lender, discount = np.uintp(lenders[tie]), discounts[tie]
            for token in range(len(gains)):
                gain = _gain(discount, matches[lender, token], own[row, token])
                gains[token] = max(gains[token], gain)
        total = np.float32(0)
        for token in range(len(gains)):
            total += weights[token] * (own[row, token] + gains[token])
        totals[row] = total
