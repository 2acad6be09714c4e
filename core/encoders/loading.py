"""From a recipe to a running encoder."""

import threading
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from core.encoders import checkpoints
from core.encoders.encoder import Encoder
from core.encoders.families import family_of
from core.encoders.hardware import GIB, apple_gpu, cpu_threads, installed_gpu, usable_gpu
from core.encoders.recipe import Kind, Recipe, default_encoder
from core.errors import CmdrError

if TYPE_CHECKING:
    from core.encoders.backbone import Backbone

__all__ = [
    "Encoder",
    "describe_hardware",
    "load_backbone",
    "load_encoder",
    "load_models",
    "pace_notice",
    "unused_gpu_notice",
]

# The share of a plain product's speed that a whole model reaches, as ColModernVBERT did on a CPU.
EFFICIENCY = 0.4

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
    if kind == "visual":
        from core.encoders.visual import VisualEncoder

        return VisualEncoder(_backbone(checkpoint, revision, adapter, adapter_revision))
    from core.encoders.colbert import load_colbert

    folders = checkpoints.fetch(checkpoint, revision), _fetch_adapter(adapter, adapter_revision)
    return load_colbert(*folders, key=f"{revision} {adapter_revision}")


def load_backbone(recipe: Recipe) -> "Backbone":
    """A visual recipe's model with its adapter merged, shared with no one: for training."""
    return _backbone(recipe.checkpoint, recipe.revision, recipe.adapter, recipe.adapter_revision)


def _backbone(
    checkpoint: str, revision: str, adapter: str | None, adapter_revision: str | None
) -> "Backbone":
    folders = checkpoints.fetch_with_base(checkpoint, revision)
    family = family_of(checkpoint, checkpoints.read_settings(folders[0] / checkpoints.SETTINGS))
    if family is None:
        raise CmdrError(f"{checkpoint} does not read page images; choose a visual encoder.")
    return resolve_name(family.backbone).load(folders, _fetch_adapter(adapter, adapter_revision))


def _fetch_adapter(adapter: str | None, revision: str | None) -> Path | None:
    return checkpoints.fetch(adapter, revision or "") if adapter else None


def load_models(recipe: Recipe) -> None:
    """All that a search needs, so that later ones need no network."""
    from core.encoders.reranker import load_reranker

    load_encoder(recipe)
    load_reranker()


def describe_hardware() -> list[str]:
    """Lines for a person checking their set-up."""
    gpu = usable_gpu()
    other = "Apple's, for page images" if apple_gpu() else "none in use"
    return [
        f"CPU: {cpu_threads()} cores",
        f"GPU: {gpu.name}, {gpu.memory / GIB:.0f} GiB" if gpu else f"GPU: {other}",
        f"Default encoder: {default_encoder()}",
    ]


def unused_gpu_notice() -> str | None:
    """Why a GPU that is present does not read page images by default, if it does not."""
    name = installed_gpu()
    if name is None or default_encoder() == "visual":
        return None
    if usable_gpu():
        return (
            f"The {name} encodes text only by default: ColQwen2 needs 8 GB and bfloat16 "
            "(GeForce RTX 30 or later). `--encoder visual` reads page images with a smaller model."
        )
    return (
        f"The {name} is not being used, because this build of torch cannot reach it; "
        "update the NVIDIA driver, or install a CUDA build of torch that supports the card."
    )


def pace_notice(recipe: Recipe, pages: int = 100) -> str | None:
    """How long page images will take without an NVIDIA GPU, before any model is downloaded."""
    if recipe.encoder == "text" or usable_gpu():
        return None
    from core.encoders.torch_models import teraflops

    family = family_of(recipe.checkpoint, checkpoints.identify(recipe.checkpoint)[1])
    assert family is not None
    # The vision tower sees a page once, and the language model in each of its windows.
    work = family.vision_work + family.language_work * recipe.window / recipe.stride
    seconds = work / (EFFICIENCY * teraflops())
    minutes = max(2, round(seconds * pages / 60))
    total = f"{minutes} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"
    device = "Apple's GPU" if apple_gpu() else "this CPU"
    return (
        f"{family.name} takes roughly {max(1, round(seconds))} s a page on {device}: "
        f"{total} for {pages}. `--encoder text` is much faster."
    )
