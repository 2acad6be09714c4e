"""Late interaction: each query token's best match in each group of vectors (a page, a segment)."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
from numpy.typing import NDArray

# The match of a group without vectors: no dot product of unit vectors is lower.
NO_MATCH = -1.0
# Vectors scanned by one thread at a time: enough work to pay for handing it over.
BLOCK_VECTORS = 32_768


@dataclass(frozen=True, eq=False)
class Quantised:
    """Vectors as int8: row i stands for `codes[i] * scales[i]`."""

    codes: NDArray[np.int8]
    scales: NDArray[np.float32]

    def __getitem__(self, rows: slice | NDArray[np.integer]) -> "Quantised":
        return Quantised(self.codes[rows], self.scales[rows])


def quantise(vectors: NDArray[np.floating]) -> Quantised:
    """Round (vectors, dim) to int8, each row on its own scale."""
    exact = vectors.astype(np.float32)
    scales = np.maximum(np.abs(exact).max(axis=1, initial=0), 1e-12) / np.float32(127)
    return Quantised(np.rint(exact / scales[:, None]).astype(np.int8), scales)


def maxsim(query: NDArray[np.floating], vectors: NDArray[np.floating]) -> float:
    """The paper's score: the sum over query vectors of the largest dot product with the page."""
    similarities = query.astype(np.float32) @ vectors.astype(np.float32).T
    return float(similarities.max(axis=1, initial=NO_MATCH).sum())


def best_matches(
    query: Quantised, vectors: Quantised, borders: NDArray[np.integer]
) -> NDArray[np.float32]:
    """MaxSim before its sum, in int8.

    Args:
        borders: (groups + 1,) group g is `vectors[borders[g]:borders[g + 1]]`.

    Returns:
        (groups, tokens)
    """
    borders = borders.astype(np.int64)
    best = np.empty((len(borders) - 1, len(query.codes)), np.float32)
    wide = query.codes.astype(np.int16)
    if wide.shape[1] != vectors.codes.shape[1]:
        raise ValueError(f"Expected vectors of {wide.shape[1]}, got {vectors.codes.shape[1]}.")
    kernel = _kernel(wide.shape[1])

    def scan(first: int, last: int) -> None:
        kernel(wide, vectors.codes, vectors.scales, borders[first : last + 1], best[first:last])

    cuts = np.searchsorted(borders, np.arange(BLOCK_VECTORS, borders[-1], BLOCK_VECTORS)).tolist()
    run = _threads().map if cuts else map
    list(run(scan, [0, *cuts], [*cuts, len(best)]))
    return np.maximum(best * query.scales, np.float32(NO_MATCH))


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="scan")


@cache
def _kernel(dim: int) -> Callable[..., None]:
    """Compiled for each `dim`: a loop of known length is unrolled, and runs twice as fast."""

    @numba.njit(nogil=True, cache=True, fastmath={"nnan", "nsz"})
    def scan(
        query: NDArray[np.int16],
        codes: NDArray[np.int8],
        scales: NDArray[np.float32],
        borders: NDArray[np.int64],
        best: NDArray[np.float32],
    ) -> None:
        """Multiply and take the maximum in one pass, so that no similarity matrix is stored."""
        best[:] = -np.inf
        dots = np.empty(len(query), np.int32)
        for group in range(len(borders) - 1):
            for row in range(borders[group], borders[group + 1]):
                vector, scale = codes[row], scales[row]
                for token in range(len(query)):
                    # Without the casts Numba widens to int64, for which CPUs have no dot product.
                    dot = np.int32(0)
                    for i in range(dim):
                        dot = np.int32(dot + np.int32(query[token, i]) * np.int32(vector[i]))
                    dots[token] = dot
                for token in range(len(query)):
                    best[group, token] = max(best[group, token], np.float32(dots[token]) * scale)

    return scan
