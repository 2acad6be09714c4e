"""The pages of many volumes end to end, so that the first stage has no loop over documents."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from core.encoders.hardware import usable_gpu
from core.retrieval.loaded import Loaded
from core.retrieval.maxsim import Groups
from core.retrieval.shelf import Volume
from core.retrieval.structure.ties import end_to_end
from core.retrieval.terms import index_terms

if TYPE_CHECKING:
    from core.retrieval.gpu_scan import GpuScan


class Overview:
    """Its volumes all have vectors, or none has. A volume's *place* is its position among them.

    Attributes:
        borders: (volumes + 1,) the volume at place v has rows `borders[v]` up to `[v + 1]`.
        owners: (rows,) each page's volume, by place.
        numbers: (rows,) each page's number within its volume.
        left_out: the rows of pages that an excerpt lacks.
        titled: for each term, the places of the volumes with it in their name, title or cover.
    """

    def __init__(self, volumes: Sequence[Volume], loaded: Sequence[Loaded]) -> None:
        self.volumes, self.loaded = volumes, loaded
        self.places = {volume.key: place for place, volume in enumerate(volumes)}
        lengths = [volume.pages for volume in volumes]
        self.borders = np.cumsum([0, *lengths])
        self.owners = np.repeat(np.arange(len(volumes)), lengths)
        self.numbers = np.arange(1, len(self.owners) + 1) - self.borders[self.owners]
        structures = [each.structure for each in loaded]
        self.ties = end_to_end([structure.page_ties for structure in structures])
        self.signposts = np.concatenate([structure.signposts for structure in structures])
        self.folios = np.concatenate([structure.folios for structure in structures])
        sizes = np.concatenate([np.diff(structure.page_borders) for structure in structures])
        self.left_out = np.flatnonzero(sizes == 0)
        parts = [each.scannable.pages() for each in loaded if each.scannable]
        self.vectors = Groups.joined(parts) if parts else None
        self.titled: dict[str, list[int]] = defaultdict(list)
        for place, (volume, structure) in enumerate(zip(volumes, structures, strict=True)):
            title = f"{PurePath(volume.name).stem} {volume.title} {structure.cover}"
            for term in set(index_terms(title)):
                self.titled[term].append(place)

    @cached_property
    def on_gpu(self) -> "GpuScan | None":
        """The vectors on a GPU, if there is one with room for them."""
        if self.vectors is None or usable_gpu() is None:
            return None
        from core.retrieval.gpu_scan import proven_scan

        return proven_scan(self.vectors.holders, self.vectors.places["count"])

    def rows_of(self, place: int) -> slice:
        return slice(*self.borders[place : place + 2])
