"""A vision-language backbone for training. Vision stays frozen, and its features are cached."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import torch

from core.encoders.backbone import Backbone, PageGrid
from core.encoders.encoder import PageSource, Unit, page_units
from core.training.examples import Document
from core.training.features import FeatureCache

Place = tuple[Document, int]
"""A document and a page."""


class VisualTrainee:
    # Four windows of four pages are 12,000 tokens, at which a GPU is as busy as it gets.
    micro_batch = 4

    def __init__(
        self, backbone: Backbone, revision: str, layers: int | None, features: Path
    ) -> None:
        self._backbone = backbone
        self.model = backbone.model
        top = backbone.layers[-(layers or 0) :]
        self.adapted: list[torch.nn.Module] = [*top, backbone.projection]
        # By its old name, so that the GPU benchmark runs on whatever transformers a machine has.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            self.model.gradient_checkpointing_enable({"use_reentrant": False})
        # transformers would carry gradients down to the embeddings, which only reentrant needs.
        self.model.disable_input_require_grads()
        self._cache = FeatureCache(features, f"{revision} {self.model.dtype}")

    def units(self, source: PageSource, window: int) -> Iterator[Unit]:
        return page_units(source, range(1, source.count + 1), window)

    def embed_windows(self, windows: Sequence[tuple[Document, int]]) -> list[torch.Tensor]:
        chosen = [(document, document.windows[number]) for document, number in windows]
        places = [(document, unit.page) for document, window in chosen for unit in window.units]
        seen = self._cache.get(places, lambda place: (place[0].key, place[1]), self._see)
        grids = (PageGrid(**fields) for fields in seen)
        pages = [[next(grids) for _ in window.units] for _, window in chosen]
        embedded = []
        for (_, window), own, vectors in zip(
            chosen, pages, self._backbone.embed_windows(pages), strict=True
        ):
            embedded += vectors.split([len(page.values) for page in own])[window.seen :]
        return embedded

    def embed_queries(self, texts: Sequence[str]) -> list[torch.Tensor]:
        return self._backbone.embed_queries(texts)

    def _see(self, places: list[Place]) -> list[dict[str, Any]]:
        """As plain fields, which torch loads without running a pickle's code."""
        backbone, features = self._backbone, []
        for document, own in groupby(places, key=lambda place: place[0]):
            images = document.source.images([page for _, page in own], backbone.max_pixels)
            features += backbone.see([backbone.prepare(image) for image in images])
        return [vars(replace(grid, values=grid.values.to("cpu", copy=True))) for grid in features]
