"""Vectors in the forms that the scan reads: a byte for each dimension, and a bit for each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.retrieval.simd import LANES

# CPUs multiply an unsigned byte with a signed one, so a page's codes are shifted by this.
ZERO = 128
# Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 64 just fits.
TOKEN_LIMIT = 64
# Dimensions are padded to a multiple of this, so that signs fill whole words.
WORD_BITS = 32
CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Quantised:
    """Row i stands for `(codes[i] - ZERO) * scales[i]`. `signs` has a bit for each code."""

    codes: NDArray[np.uint8]
    scales: NDArray[np.float32]
    signs: NDArray[np.uint8]

    def __getitem__(self, rows: NDArray[np.integer]) -> "Quantised":
        return Quantised(*(array.take(rows, axis=0) for array in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Panel:
    """Query tokens side by side, one to a lane. A match is `(start + sum) * factor`.

    Attributes:
        words: (tiles, words, planes, LANES)
        starts: (tiles, LANES)
        factors: (tokens,)
    """

    words: NDArray[np.int32]
    starts: NDArray[np.int32]
    factors: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Tokens:
    """A question's (tokens, dim) `vectors`, laid out to meet codes (`exact`) and signs."""

    vectors: NDArray[np.floating]
    exact: Panel
    rough: Panel


def quantise(vectors: NDArray[np.floating]) -> Quantised:
    """Round (vectors, dim) to 8 bits, each row on its own scale."""
    padded = _padded(vectors)
    steps, scales = _rounded(padded, ZERO - 1)
    return Quantised((steps + ZERO).astype(np.uint8), scales, np.packbits(padded > 0, axis=1))


def lay_across(vectors: NDArray[np.floating]) -> Tokens:
    padded = _padded(vectors)
    steps, scales = _rounded(padded, TOKEN_LIMIT)
    exact = _panel([steps.astype(np.int8)], -ZERO * steps.sum(axis=1), scales)
    # Only the larger half of a token's dimensions vote: the signs of the rest are mostly noise.
    sizes = np.abs(padded)
    voting = sizes > np.median(sizes[:, : vectors.shape[1]], axis=1, keepdims=True)
    # By how many the agreeing signs outnumber half, for a vector at a cosine of 1.
    lead = np.sqrt(vectors.shape[1] / (2 * np.pi)) * (sizes * voting).sum(axis=1)
    planes = [np.packbits(padded <= 0, axis=1), np.packbits(voting, axis=1)]
    rough = _panel(planes, voting.sum(axis=1) // -2, 1 / np.maximum(lead, 1))
    return Tokens(vectors, exact, rough)


def _padded(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    count, dim = vectors.shape
    padded = np.zeros((count, dim + -dim % WORD_BITS), np.float32)
    padded[:, :dim] = vectors
    return padded


def _rounded(
    vectors: NDArray[np.float32], limit: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    scales = np.maximum(np.abs(vectors).max(axis=1, initial=0), 1e-12) / np.float32(limit)
    return np.rint(vectors / scales[:, None]), scales


def _panel(
    planes: list[NDArray[np.integer]], starts: NDArray[np.number], factors: NDArray[np.floating]
) -> Panel:
    """`planes` are each (tokens, bytes)."""
    spare = (0, -len(factors) % LANES)
    words = np.pad(np.stack([plane.view(np.int32) for plane in planes], 2), (spare, (0, 0), (0, 0)))
    tiles = words.reshape(-1, LANES, *words.shape[1:]).transpose(0, 2, 3, 1)
    # A load that straddles two cache lines takes twice as long.
    room = np.empty(tiles.nbytes + CACHE_LINE, np.uint8)
    aligned = np.ndarray(tiles.shape, np.int32, room.data, -room.ctypes.data % CACHE_LINE)
    aligned[:] = tiles
    starts = np.pad(starts, spare).astype(np.int32).reshape(-1, LANES)
    return Panel(aligned, starts, factors.astype(np.float32))
