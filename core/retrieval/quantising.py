"""Pages' vectors in the forms that the scan reads: a byte for each dimension, and a bit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# CPUs multiply an unsigned byte with a signed one, so a page's codes are shifted by this.
ZERO = 128
# Dimensions are padded to a multiple of this, so that signs fill whole words.
WORD_BITS = 32


@dataclass(frozen=True, eq=False)
class Quantised:
    """Row i stands for `(codes[i] - ZERO) * scales[i]`. `signs` has a bit for each code."""

    codes: NDArray[np.uint8]
    scales: NDArray[np.float32]
    signs: NDArray[np.uint8]

    def __getitem__(self, rows: slice | NDArray[np.integer]) -> "Quantised":
        arrays = vars(self).values()
        # `take` gathers rows in half the time of indexing.
        return Quantised(*(a[rows] if isinstance(rows, slice) else a.take(rows, 0) for a in arrays))


def quantise(vectors: NDArray[np.floating]) -> Quantised:
    """Round (vectors, dim) to 8 bits, each row on its own scale."""
    whole = padded(vectors)
    steps, scales = rounded(whole, ZERO - 1)
    return Quantised((steps + ZERO).astype(np.uint8), scales, np.packbits(whole > 0, axis=1))


def padded(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    count, dim = vectors.shape
    whole = np.zeros((count, dim + -dim % WORD_BITS), np.float32)
    whole[:, :dim] = vectors
    return whole


def rounded(
    vectors: NDArray[np.float32], limit: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Whole numbers within ±`limit`, and what one stands for in each row."""
    scales = np.maximum(np.abs(vectors).max(axis=1, initial=0), 1e-12) / np.float32(limit)
    return np.rint(vectors / scales[:, None]), scales
