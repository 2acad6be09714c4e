"""What the trainer needs of a model, the same for words and for page images."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import torch

from core.encoders.encoder import PageSource, Unit
from core.encoders.recipe import Recipe
from core.training.examples import Document

# torch keeps a CPU kernel for each of up to 1,024 shapes, and every batch brings new ones.
CPU_KERNELS = 64


class Trainee(Protocol):
    """Embeddings are (vectors, dim) unit vectors in float32, with gradients.

    Attributes:
        model: LoRA is put into it, in place.
        adapted: the parts whose linear layers get LoRA: language layers, and the projection.
        micro_batch: how many windows to hold activations for at once, unless told otherwise.
    """

    model: Any
    adapted: list[torch.nn.Module]
    micro_batch: int

    def units(self, source: PageSource, window: int) -> Iterator[Unit]: ...

    def embed_windows(self, windows: Sequence[tuple[Document, int]]) -> list[torch.Tensor]:
        """One embedding for each unit that keeps these windows' vectors, in order."""

    def embed_queries(self, texts: Sequence[str]) -> list[torch.Tensor]: ...


def load_trainee(recipe: Recipe, layers: int | None, features: Path) -> Trainee:
    """The recipe's model, with its top `layers` to be adapted. `features` is a folder."""
    for cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(cache, str(CPU_KERNELS))
    if recipe.encoder == "visual":
        from core.encoders.loading import load_backbone
        from core.training.visual_trainee import VisualTrainee

        return VisualTrainee(load_backbone(recipe), recipe.revision, layers, features)
    from core.encoders import checkpoints
    from core.encoders.colbert_checkpoint import read_colbert
    from core.training.text_trainee import TextTrainee

    checkpoint = read_colbert(checkpoints.fetch(recipe.checkpoint, recipe.revision))
    return TextTrainee(checkpoint, recipe.revision, layers, features)
