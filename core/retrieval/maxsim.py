"""Late interaction: each query token's best match in each group of vectors (a page, a segment)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

from core.encoders.threads import share_out
from core.retrieval.quantising import Quantised
from core.retrieval.simd import LANES, ROWS, raise_by_products, raise_by_signs
from core.retrieval.tokens import Tokens

# The match of a group without vectors: no dot product of unit vectors is lower.
NO_MATCH = -1.0
# Vectors scanned by one thread at a time: enough work to pay for handing it over.
BLOCK_VECTORS = 131_072
# About how many times as fast the signs are scanned.
ROUGH_PACE = 6

_PLACE = np.dtype([(name, np.intp) for name in ("codes", "scales", "signs", "count")])


def maxsim(query: NDArray[np.floating], vectors: NDArray[np.floating]) -> float:
    """The paper's score: the sum over query vectors of the largest dot product with the page."""
    similarities = query.astype(np.float32) @ vectors.astype(np.float32).T
    return float(similarities.max(axis=1, initial=NO_MATCH).sum())


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups of vectors by their addresses, so that one call scans many documents where they lie.

    `holders` keeps that memory alive.
    """

    places: NDArray[np.void]
    holders: tuple[Quantised, ...]

    @classmethod
    def of(cls, vectors: Quantised, borders: NDArray[np.integer]) -> "Groups":
        """Group g is `vectors[borders[g]:borders[g + 1]]`."""
        places = np.empty(len(borders) - 1, _PLACE)
        places["count"] = np.diff(borders)
        for name, array in vars(vectors).items():
            if not array.flags.c_contiguous or borders.min() < 0 or borders.max() > len(array):
                raise ValueError(f"The groups do not lie within the {name}.")
            places[name] = array.ctypes.data + borders[:-1].astype(np.intp) * array.strides[0]
        return cls(places, (vectors,))

    @classmethod
    def joined(cls, parts: Sequence["Groups"]) -> "Groups":
        holders = tuple(holder for part in parts for holder in part.holders)
        if len(dims := {holder.codes.shape[1] for holder in holders}) > 1:
            raise ValueError(f"Expected vectors of one size, got {sorted(dims)}.")
        return cls(np.concatenate([part.places for part in parts]), holders)

    def __getitem__(self, groups: slice | NDArray[np.integer]) -> "Groups":
        return Groups(self.places[groups], self.holders)


def best_matches(
    tokens: Tokens,
    groups: Groups,
    floor: float = NO_MATCH,
    rough: bool = False,
    out: NDArray[np.float32] | None = None,
) -> NDArray[np.float32]:
    """(groups, tokens) MaxSim before its sum, in 8 bits, and no lower than `floor`.

    Args:
        rough: estimate it from the vectors' signs, several times as fast.
        out: (groups, at least tokens) to be filled from the left.
    """
    panel, places = tokens.rough if rough else tokens.exact, groups.places
    expected, dim = 4 * tokens.exact.words.shape[1], groups.holders[0].codes.shape[1]
    if dim != expected:
        raise ValueError(f"Expected vectors of {expected}, got {dim}.")
    best = np.empty((len(places), len(panel.factors)), np.float32) if out is None else out
    kernel = _kernel(panel.words.shape[1], rough)

    def scan(block: slice) -> None:
        kernel(*vars(panel).values(), float(floor), places[block], best[block])

    share_out(scan, places["count"], BLOCK_VECTORS * (ROUGH_PACE if rough else 1))
    return best


@cache
def _kernel(width: int, rough: bool) -> Callable[..., None]:
    """Compiled for each number of words in a vector, so that its loop can be unrolled."""

    @numba.njit(nogil=True, cache=True)
    def scan(
        query: NDArray[np.int32],
        starts: NDArray[np.int32],
        lanes: NDArray[np.int32],
        factors: NDArray[np.float32],
        floor: float,
        places: NDArray[np.void],
        best: NDArray[np.float32],
    ) -> None:
        """Multiply and take the maximum in one pass, so that no similarity matrix is stored."""
        most, lowest = np.empty(starts.size, np.float32), np.float32(floor)
        for group, place in enumerate(places):
            most[:] = -np.inf
            for row in range(0, place["count"], ROWS):
                words = (place["signs"] if rough else place["codes"]) + 4 * width * row
                vectors = width, words, place["scales"] + 4 * row, place["count"] - row
                for tile in range(len(query)):
                    so_far = np.intp(most.ctypes.data) + 4 * LANES * tile
                    tokens = np.intp(query.ctypes.data) + query.strides[0] * tile
                    sums = np.intp(starts.ctypes.data) + 4 * LANES * tile
                    if rough:
                        raise_by_signs(so_far, tokens, sums, *vectors)
                    else:
                        raise_by_products(so_far, tokens, sums, *vectors)
            for token in range(len(factors)):
                best[group, token] = max(most[np.uintp(lanes[token])] * factors[token], lowest)

    return scan
