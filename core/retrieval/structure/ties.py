"""Ties say which segment may borrow from which, how much, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A term or a target that is named more often than this is the document's subject, not a clue.
MOST_USES = 200


@dataclass(frozen=True, eq=False)
class Bundle:
    """Ties that share a reason. The three arrays are broadcast against one another."""

    borrowers: ArrayLike
    lenders: ArrayLike
    weights: ArrayLike
    reason: str


@dataclass(frozen=True, eq=False)
class Ties:
    """A sparse matrix: row r borrows from `lenders[borders[r]:borders[r + 1]]`.

    `reasons` are positions in a list of phrases that is kept beside it.
    """

    borders: NDArray[np.int64]
    lenders: NDArray[np.int32]
    weights: NDArray[np.float32]
    reasons: NDArray[np.int32]

    def of(self, rows: NDArray[np.integer]) -> "Ties":
        """Just these rows."""
        kept, borders = gather(self.borders, rows)
        return Ties(borders, self.lenders[kept], self.weights[kept], self.reasons[kept])

    def borrowers(self) -> NDArray[np.int32]:
        """Each tie's row."""
        return np.repeat(np.arange(len(self.borders) - 1, dtype=np.int32), np.diff(self.borders))


def gather(
    borders: NDArray[np.integer], groups: NDArray[np.integer]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The members of some groups, and the groups' borders among them.

    With borders [0, 2, 3, 6], groups [2, 0] give members [3, 4, 5, 0, 1] and borders [0, 3, 5].
    """
    sizes = borders[groups + 1] - borders[groups]
    packed = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
    return np.arange(packed[-1]) + np.repeat(borders[groups] - packed[:-1], sizes), packed


def among(count: int, *parts: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """The numbers below `count` that occur in these parts, and each one's position among them.

    With count 5, the parts [3, 1] and [3] give [1, 3] and the positions [_, 0, _, 1, _].
    """
    occurs = np.zeros(count, bool)
    for part in parts:
        occurs[part] = True
    return np.flatnonzero(occurs), occurs.cumsum(dtype=np.int32) - 1


def end_to_end(parts: Sequence[Ties]) -> Ties:
    """Square matrices along the diagonal of one. Reasons keep their numbers."""
    sizes = [np.diff(part.borders) for part in parts]
    firsts = np.cumsum([0, *map(len, sizes[:-1])], dtype=np.int32)
    ties = Ties(
        np.cumsum(np.concatenate([[0], *sizes])),
        np.concatenate([part.lenders + first for part, first in zip(parts, firsts, strict=True)]),
        np.concatenate([part.weights for part in parts]),
        np.concatenate([part.reasons for part in parts]),
    )
    # Compiled code follows them without looking.
    lenders, borders = ties.lenders, ties.borders
    astray = ((lenders < 0) | (lenders >= len(borders) - 1)).any()
    if astray or borders.min() < 0 or borders.max() > len(lenders):
        raise ValueError("The ties lead to rows that are not there.")
    return ties


def strongest(
    rows: int,
    borrowers: NDArray[np.int32],
    lenders: NDArray[np.int32],
    weights: NDArray[np.float32],
    reasons: NDArray[np.int32],
) -> Ties:
    """Keep the strongest tie of each pair, the earliest among equals."""
    order = np.lexsort((-weights, lenders, borrowers)).astype(np.int32)
    new = np.ones(len(order), bool)
    new[1:] = (np.diff(borrowers[order]) != 0) | (np.diff(lenders[order]) != 0)
    kept = order[new]
    borders = np.searchsorted(borrowers[kept], np.arange(rows + 1))
    return Ties(borders, lenders[kept], weights[kept], reasons[kept])


def weave(rows: int, bundles: Iterable[Bundle]) -> tuple[Ties, list[str]]:
    """All bundles as one matrix, and the phrases that its reasons stand for."""
    phrases: dict[str, int] = {}
    types = (np.int32, np.int32, np.float32, np.int32)
    # A long document has a million ties in small bundles, which take far more room as arrays.
    columns = [bytearray() for _ in types]
    for bundle in bundles:
        reason = phrases.setdefault(bundle.reason, len(phrases))
        parts = (bundle.borrowers, bundle.lenders, bundle.weights, reason)
        shape = np.broadcast(*parts).shape
        for column, part, dtype in zip(columns, parts, types, strict=True):
            column.extend(np.full(shape, part, dtype).tobytes())
    arrays: list[NDArray[Any]] = list(map(np.frombuffer, columns, types))
    return strongest(rows, *arrays), list(phrases)
