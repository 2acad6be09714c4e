"""From a recipe to a running encoder."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from core.encoders import checkpoints
from core.encoders.encoder import Encoder
from core.encoders.hardware import GIB, cpu_threads, installed_gpu, usable_gpu
from core.encoders.recipe import Kind, Recipe, default_encoder

if TYPE_CHECKING:
    from core.encoders.visual import Backbone

__all__ = [
    "Encoder",
    "describe_hardware",
    "load_backbone",
    "load_encoder",
    "load_models",
    "unused_gpu_notice",
]

_loading = threading.Lock()


def load_encoder(recipe: Recipe) -> Encoder:
    """Download the model if need be. Recipes that differ only in windows or pooling share one."""
    with _loading:
        return _load(
            recipe.encoder,
            recipe.checkpoint,
            recipe.revision,
            recipe.adapter,
            recipe.adapter_revision,
        )


# Reindexing needs two at once: the old encoder answers while the new one works.
@lru_cache(maxsize=2)
def _load(
    kind: Kind, checkpoint: str, revision: str, adapter: str | None, adapter_revision: str | None
) -> Encoder:
    adapter_folder = checkpoints.fetch(adapter, adapter_revision or "") if adapter else None
    folder = checkpoints.fetch(checkpoint, revision)
    if kind == "visual":
        from core.encoders.colqwen import load_colqwen
        from core.encoders.visual import VisualEncoder

        return VisualEncoder(load_colqwen(folder, adapter_folder))
    from core.encoders.colbert import load_colbert

    return load_colbert(folder, adapter_folder, key=f"{revision} {adapter_revision}")


def load_backbone(recipe: Recipe) -> "Backbone":
    """A visual recipe's model with its adapter merged, shared with no one: for training."""
    from core.encoders.colqwen import load_colqwen

    adapter = recipe.adapter and checkpoints.fetch(recipe.adapter, recipe.adapter_revision or "")
    return load_colqwen(checkpoints.fetch(recipe.checkpoint, recipe.revision), adapter or None)


def load_models(recipe: Recipe) -> None:
    """All that a search needs, so that later ones need no network."""
    from core.encoders.reranker import load_reranker

    load_encoder(recipe)
    load_reranker()


def describe_hardware() -> list[str]:
    """Lines for a person checking their set-up."""
    gpu = usable_gpu()
    return [
        f"CPU: {cpu_threads()} cores",
        f"GPU: {gpu.name}, {gpu.memory / GIB:.0f} GiB" if gpu else "GPU: none in use",
        f"Default encoder: {default_encoder()}",
    ]


def unused_gpu_notice() -> str | None:
    """Why a GPU that is present does not read page images by default, if it does not."""
    name = installed_gpu()
    if name is None or default_encoder() == "visual":
        return None
    if usable_gpu():
        return (
            f"The {name} encodes text only: page images need a GPU with 8 GB and bfloat16 "
            "(GeForce RTX 30 or later)."
        )
    return (
        f"The {name} is not being used, because this build of torch cannot reach it; "
        "update the NVIDIA driver, or install a CUDA build of torch that supports the card."
    )
