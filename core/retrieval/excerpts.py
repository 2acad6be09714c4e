"""Picks the pages whose structure a search by keywords reads, so as not to wait for all of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.retrieval.probe import Probe
from core.retrieval.shelf import Volume

# Each costs about 5 ms. With this many, hits are within a point of the whole structure's nDCG@5.
PICKED = 30
# Most context stands on the page before, so a keyword there counts nearly in full.
BEFORE = 0.9

Excerpts = dict[Volume, tuple[int, ...]]
"""Page numbers, in ascending order."""


def pick_excerpts(probe: Probe, volumes: Sequence[Volume], hits: int) -> Excerpts:
    """The pages that hold most of the question, each with the page before it and the cover."""
    if not volumes or probe.question.pages():  # Only its own margin has a page's printed number.
        return {volume: tuple(range(1, volume.pages + 1)) for volume in volumes}
    scores = np.concatenate([_scores(probe, volume) for volume in volumes])
    best = np.zeros(len(scores), bool)
    best[np.argsort(-scores, kind="stable")[: max(hits, PICKED)]] = True
    borders = np.cumsum([volume.pages for volume in volumes[:-1]], dtype=int)
    excerpts = {}
    for volume, own in zip(volumes, np.split(best, borders), strict=True):
        if own.any():
            pages = own | np.append(own[1:], False)
            pages[0] = True
            excerpts[volume] = tuple((np.flatnonzero(pages) + 1).tolist())
    return excerpts


def _scores(probe: Probe, volume: Volume) -> NDArray[np.float32]:
    """(pages,) the weight of the keywords that each holds or follows."""
    held = np.zeros((volume.pages + 1, len(probe.keywords)), np.float32)
    for column, sighting in enumerate(probe.keywords):
        held[sighting.pages.get(volume.key, []), column] = 1
    return np.maximum(held[1:], BEFORE * held[:-1]) @ probe.weights
