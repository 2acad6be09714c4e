"""Lets one unpooled index stand in for an index at any pooling factor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.encoders.pooling import pool
from core.encoders.vectors import PageVectors
from core.retrieval.shelf import Shelf, Volume


class PooledShelf:
    """A `Shelf` with its vectors pooled by `factor`. At 1, it shares the library's search caches.

    Vectors stay in memory once read, since plain MaxSim reads them all for every question.
    """

    def __init__(self, shelf: Shelf, factor: int, caches: Path) -> None:
        self.pages, self.outline, self.match = shelf.pages, shelf.outline, shelf.match
        self._shelf, self._factor, self._caches = shelf, factor, caches
        self._held: dict[str, list[PageVectors]] = {}

    def vectors(
        self, volume: Volume, numbers: Sequence[int] | None = None
    ) -> Iterator[PageVectors]:
        if volume.key not in self._held:
            self._held[volume.key] = [self._pooled(page) for page in self._shelf.vectors(volume)]
        held = self._held[volume.key]
        return iter(held if numbers is None else [held[number - 1] for number in numbers])

    def cache_folder(self, volume: Volume) -> Path:
        return self._shelf.cache_folder(volume) if self._factor == 1 else self._caches / volume.key

    def _pooled(self, page: PageVectors) -> PageVectors:
        vectors, clusters = pool(page.vectors.astype(np.float32), self._factor)
        return replace(page, vectors=vectors.astype(np.float16), members=clusters[page.members])
