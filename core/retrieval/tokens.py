"""A question's vectors in the form that the scan reads: side by side, one to a lane."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from core.encoders.vectors import unit_length
from core.retrieval.quantising import ZERO, padded, rounded
from core.retrieval.simd import LANES

# Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 64 just fits.
TOKEN_LIMIT = 64
# For an estimate, similar tokens are merged into this many: padding only echoes the real ones.
ROUGH_TOKENS = 16
CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Panel:
    """Vectors in tiles of `LANES`. A token's match is its lane's `start + sum`, times its factor.

    Attributes:
        words: (tiles, words, planes, LANES)
        starts: (tiles, LANES)
        lanes, factors: (tokens,)
    """

    words: NDArray[np.int32]
    starts: NDArray[np.int32]
    lanes: NDArray[np.int32]
    factors: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Tokens:
    """A question's (tokens, dim) vectors."""

    vectors: NDArray[np.floating]

    @cached_property
    def exact(self) -> Panel:
        """To meet a page's codes."""
        steps, scales = rounded(padded(self.vectors), TOKEN_LIMIT)
        lanes = np.arange(len(steps), dtype=np.int32)
        return _panel([steps.astype(np.int8)], -ZERO * steps.sum(axis=1), scales, lanes)

    @cached_property
    def rough(self) -> Panel:
        """To meet a page's signs."""
        dim, (whole, lanes) = self.vectors.shape[1], _merged(padded(self.vectors))
        # Only the larger half of the dimensions vote: the signs of the rest are mostly noise.
        sizes = np.abs(whole)
        voting = sizes > np.median(sizes[:, :dim], axis=1, keepdims=True)
        # By how many the agreeing signs outnumber half, for a vector at a cosine of 1.
        lead = np.sqrt(dim / (2 * np.pi)) * (sizes * voting).sum(axis=1)
        planes = [np.packbits(whole <= 0, axis=1), np.packbits(voting, axis=1)]
        return _panel(planes, voting.sum(axis=1) // -2, 1 / np.maximum(lead, 1), lanes)


def _merged(tokens: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """The means of up to `ROUGH_TOKENS` groups around unlike tokens, and each token's group.

    Not `pool`, whose import takes longer than the search.
    """
    likeness, centres = np.einsum("id,jd->ij", tokens, tokens), [0]
    while len(centres) < min(ROUGH_TOKENS, len(tokens)):
        centres.append(int(likeness[centres].max(axis=0).argmin()))
    groups = likeness[centres].argmax(axis=0).astype(np.int32)
    sums = np.zeros((len(centres), tokens.shape[1]), np.float32)
    np.add.at(sums, groups, tokens)
    return unit_length(sums), groups


def _panel(
    planes: Sequence[NDArray[np.integer]],
    starts: NDArray[np.number],
    factors: NDArray[np.floating],
    lanes: NDArray[np.int32],
) -> Panel:
    """`planes`, `starts` and `factors` have a row for each lane in use."""
    spare = (0, -len(factors) % LANES)
    words = np.pad(np.stack([plane.view(np.int32) for plane in planes], 2), (spare, (0, 0), (0, 0)))
    tiles = words.reshape(-1, LANES, *words.shape[1:]).transpose(0, 2, 3, 1)
    # A load that straddles two cache lines takes twice as long.
    room = np.empty(tiles.nbytes + CACHE_LINE, np.uint8)
    aligned = np.ndarray(tiles.shape, np.int32, room.data, -room.ctypes.data % CACHE_LINE)
    aligned[:] = tiles
    starts = np.pad(starts, spare).astype(np.int32).reshape(-1, LANES)
    return Panel(aligned, starts, lanes, factors[lanes].astype(np.float32))
