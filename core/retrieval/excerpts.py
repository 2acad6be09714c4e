"""Picks the pages whose structure a search by keywords reads, so as not to wait for all of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from core.retrieval.probe import Probe
from core.retrieval.shelf import Volume

# With their context these come to about 40 pages, of 4 ms each.
PICKED = 20
# Most context stands on the page before, so a keyword there counts for much.
BEFORE = 0.7
# Far context, such as a term's definition, tends to be on the pages that make most of a keyword.
FOR_EACH_KEYWORD = 2

Excerpts = dict[Volume, tuple[int, ...]]
"""Page numbers, in ascending order."""


def pick_excerpts(probe: Probe, volumes: Sequence[Volume], hits: int) -> Excerpts:
    """The pages that hold most of the question, their likely context, and their volumes' covers."""
    if not volumes or probe.question.pages():  # Only its own margin has a page's printed number.
        return {volume: tuple(range(1, volume.pages + 1)) for volume in volumes}
    scores = np.concatenate([_scores(probe, volume) for volume in volumes])
    rows = np.argsort(-scores, kind="stable")[: max(hits, PICKED)]
    borders = np.cumsum([0, *(volume.pages for volume in volumes)])
    places = borders.searchsorted(rows, "right") - 1
    picked: dict[Volume, set[int]] = {}
    for place, page in zip(places.tolist(), (rows - borders[places] + 1).tolist(), strict=True):
        picked.setdefault(volumes[place], {1}).update((page, max(page - 1, 1)))
    leading = volumes[places[0]]
    for sighting in probe.keywords:
        picked[leading].update(sighting.pages.get(leading.key, [])[:FOR_EACH_KEYWORD])
    return {volume: tuple(sorted(picked[volume])) for volume in volumes if volume in picked}


def _scores(probe: Probe, volume: Volume) -> NDArray[np.float32]:
    """(pages,) the weight of the keywords that each holds or follows."""
    held = np.zeros((volume.pages + 1, len(probe.keywords)), np.float32)
    for column, sighting in enumerate(probe.keywords):
        held[sighting.pages.get(volume.key, []), column] = 1
    return np.maximum(held[1:], BEFORE * held[:-1]) @ probe.weights
