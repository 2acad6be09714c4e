"""Everything that decides a page's vectors, and the defaults for this hardware."""

from dataclasses import dataclass
from typing import Literal

from core.encoders import checkpoints
from core.encoders.hardware import GIB, usable_gpu
from core.errors import CmdrError

Kind = Literal["text", "visual"]

CHECKPOINTS: dict[str, str] = {
    "text": "colbert-ir/colbertv2.0",
    "visual": "vidore/colqwen2-v1.0-hf",
}
PAPER_WINDOW = 4
# Stock ColBERTv2 gains nothing from joint windows, and their overlap costs tokens.
DEFAULT_WINDOW = {"text": 1, "visual": PAPER_WINDOW}
# A third of the vectors for about a point of nDCG; a fifth costs several.
DEFAULT_POOL = 3
# Sixteen passages in BERT's 512 positions are down to a sentence each.
MAX_WINDOW = 16
MAX_POOL = 32
# Indexing peaks at 5.2 GiB, and CUDA itself and the desktop need room: a card sold as 8 GB.
VISUAL_MEMORY = 7 * GIB


@dataclass(frozen=True)
class Recipe:
    """Vectors can be compared only if their checkpoint, adapter and revisions are the same.

    Attributes:
        checkpoint, adapter: a hub name or an absolute folder.
        revision, adapter_revision: the hub's commit, or a hash of the folder's weights.
        window, stride: in units, which are page images or passages.
        pool: how many patches share a vector, on average.
    """

    encoder: Kind
    checkpoint: str
    revision: str
    adapter: str | None
    window: int
    stride: int
    pool: int
    adapter_revision: str | None = None


def resolve_recipe(
    encoder: str | None = None,
    window: int | None = None,
    stride: int | None = None,
    pool: int | None = None,
    adapter: str | None = None,
    preset: str | None = None,
) -> Recipe:
    """Fill in and check a user's choices. Downloads the model's settings if they are not cached.

    Args:
        encoder: "text", "visual", or a checkpoint's hub name or folder.
        stride: half the window unless given.
        adapter: a PEFT adapter's hub name or folder, or "none".
        preset: "paper" sets window 4, stride 2 and no pooling, where those are not given.
    """
    if preset not in (None, "paper"):
        raise CmdrError(f"There is no preset {preset!r}; the only one is 'paper'.")
    _check_range("window", window, MAX_WINDOW)
    _check_range("pooling factor", pool, MAX_POOL)
    encoder = encoder or default_encoder()
    checkpoint = CHECKPOINTS.get(encoder) or checkpoints.locate(encoder)
    revision, settings = checkpoints.identify(checkpoint)
    kind = _kind(checkpoint, settings)
    window = window or (PAPER_WINDOW if preset else DEFAULT_WINDOW[kind])
    _check_range(f"stride for a window of {window}", stride, window)
    adapter = checkpoints.locate(adapter) if adapter and adapter != "none" else None
    return Recipe(
        encoder=kind,
        checkpoint=checkpoint,
        revision=revision,
        adapter=adapter,
        window=window,
        stride=stride or max(1, window // 2),
        pool=pool or (1 if preset else DEFAULT_POOL),
        adapter_revision=adapter and checkpoints.identify(adapter, "adapter_config.json")[0],
    )


def default_encoder() -> Kind:
    """Page images on a GPU that can hold the model, words otherwise."""
    gpu = usable_gpu()
    return "visual" if gpu and gpu.bfloat16 and gpu.memory >= VISUAL_MEMORY else "text"


def _check_range(name: str, value: int | None, largest: int) -> None:
    if value is not None and not 1 <= value <= largest:
        raise CmdrError(f"The {name} must be from 1 to {largest}, not {value}.")


def _kind(checkpoint: str, settings: dict[str, object]) -> Kind:
    if settings.get("model_type") == "colqwen2":
        return "visual"
    if "vlm_config" in settings or "vision_config" in settings:
        raise CmdrError(
            f"{checkpoint} is a {settings.get('model_type')} model, but page images need "
            f"ColQwen2 in transformers' format, such as {CHECKPOINTS['visual']}."
        )
    return "text"
