"""Every segment's terms as numbers, so that a keyword is placed without reading any page."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from core.retrieval.structure.segments import Segment
from core.retrieval.structure.ties import gather
from core.retrieval.terms import joined_terms, phrase


@dataclass(frozen=True, eq=False)
class Wording:
    """Run s of `terms` has segment s's in order, and run `segments + s` its hyphenated words."""

    terms: NDArray[np.uint32]
    borders: NDArray[np.int64]

    def holding(
        self, spellings: Iterable[Sequence[str]], segments: NDArray[np.integer]
    ) -> NDArray[np.integer]:
        """Those of these segments in which a spelling stands, or runs on into the next."""
        runs = np.concatenate([segments, segments + len(self.borders) // 2])
        places, borders = gather(self.borders, runs)
        terms, found = self.terms[places], []
        for spelling in spellings:
            starts = np.arange(len(terms) - len(spelling) + 1)
            for step, term in enumerate(_numbers(spelling)):
                starts = starts[terms[starts + step] == term]
            found.append(np.add.outer(starts, np.arange(len(spelling))).ravel())
        return np.tile(segments, 2)[np.searchsorted(borders, np.concatenate(found), "right") - 1]


def read_wording(segments: Sequence[Segment]) -> Wording:
    terms, borders = array("I"), [0]
    for read in (phrase, joined_terms):
        for segment in segments:
            terms.extend(_numbers(read(segment.text)))
            borders.append(len(terms))
    return Wording(np.array(terms, np.uint32), np.array(borders))


def _numbers(terms: Iterable[str]) -> Iterable[int]:
    """Two terms may share a number, but only pages that hold the keyword are looked at."""
    return map(crc32, map(str.encode, terms))
