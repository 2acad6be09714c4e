"""Everything that decides a page's vectors, and the defaults for this hardware."""

from dataclasses import dataclass
from typing import Literal

from core.encoders import checkpoints
from core.encoders.families import COLMODERNVBERT, COLQWEN2, Family, family_of
from core.encoders.hardware import GIB, usable_gpu
from core.errors import CmdrError

Kind = Literal["text", "visual"]

TEXT_CHECKPOINT = "colbert-ir/colbertv2.0"
PAPER_WINDOW = 4
# Stock ColBERTv2 gains nothing from joint windows, and their overlap costs tokens.
DEFAULT_WINDOW = {"text": 1, "visual": PAPER_WINDOW}
# A third of the vectors for about a point of nDCG; a fifth costs several.
DEFAULT_POOL = 3
# Sixteen passages in BERT's 512 positions are down to a sentence each.
MAX_WINDOW = 16
MAX_POOL = 32
# ColQwen2 peaks at 5.2 GiB, and CUDA itself and the desktop need room: a card sold as 8 GB.
VISUAL_MEMORY = 7 * GIB


@dataclass(frozen=True)
class Recipe:
    """Vectors can be compared only if their checkpoint, adapter and revisions are the same.

    Attributes:
        checkpoint, adapter: a hub name, an absolute folder, or a shipped adapter's name.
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


@dataclass(frozen=True)
class _Checkpoint:
    name: str
    revision: str
    family: Family | None

    @property
    def kind(self) -> Kind:
        return "visual" if self.family else "text"


@dataclass(frozen=True)
class _Adapter:
    """With what it was trained, as far as it says."""

    name: str | None = None
    revision: str | None = None
    checkpoint: str | None = None
    window: int | None = None
    stride: int | None = None


def resolve_recipe(
    encoder: str | None = None,
    window: int | None = None,
    stride: int | None = None,
    pool: int | None = None,
    adapter: str | None = None,
    preset: str | None = None,
    current: Recipe | None = None,
) -> Recipe:
    """Fill in and check a user's choices. Downloads the model's settings if they are not cached.

    What is left unsaid comes from the preset, from a new adapter's training, from `current`, or
    from the defaults, in that order.

    Args:
        encoder: "text", "visual", or a checkpoint's hub name or folder.
        stride: half the window by default.
        adapter: a PEFT adapter's hub name or folder, a shipped one's name, or "none".
        preset: "paper" sets window 4, stride 2 and no pooling.
        current: the library's recipe. It counts only while its checkpoint stays.
    """
    if preset not in (None, "paper"):
        raise CmdrError(f"There is no preset {preset!r}; the only one is 'paper'.")
    _check_range("window", window, MAX_WINDOW)
    _check_range("pooling factor", pool, MAX_POOL)
    trained = _read_adapter(adapter, current)
    checkpoint = _choose_checkpoint(encoder, trained, current)
    if current and current.checkpoint != checkpoint.name:
        current = None
    if current and not adapter:
        trained = _read_adapter(current.adapter, current)
    earlier = [] if preset else [each for each in (trained, current) if each and each.window]
    default = PAPER_WINDOW if preset else DEFAULT_WINDOW[checkpoint.kind]
    window = window or next((each.window for each in earlier), None) or default
    if stride is None:
        stride = next((each.stride for each in earlier if each.window == window), None)
    _check_window(checkpoint, window, stride)
    return Recipe(
        encoder=checkpoint.kind,
        checkpoint=checkpoint.name,
        revision=checkpoint.revision,
        adapter=trained.name,
        window=window,
        stride=stride or max(1, window // 2),
        pool=pool or (1 if preset else current.pool if current else DEFAULT_POOL),
        adapter_revision=trained.revision,
    )


def default_encoder() -> Kind:
    """Page images on a GPU that can hold ColQwen2, words otherwise."""
    gpu = usable_gpu()
    return "visual" if gpu and gpu.bfloat16 and gpu.memory >= VISUAL_MEMORY else "text"


def default_checkpoint(kind: str) -> str:
    if kind == "text":
        return TEXT_CHECKPOINT
    return (COLQWEN2 if default_encoder() == "visual" else COLMODERNVBERT).checkpoint


def _read_adapter(name: str | None, current: Recipe | None) -> _Adapter:
    if not name or name == "none":
        return _Adapter()
    name = checkpoints.locate(name)
    revision, peft, training = checkpoints.identify_adapter(name)
    if current and (current.adapter, current.adapter_revision) == (name, revision):
        return _Adapter(name, revision)
    # colpali-engine's adapters are already merged into the default checkpoints, and would fit them.
    from_engine = "custom_text_proj" in str(peft.get("target_modules"))
    base = peft.get("base_model_name_or_path") if from_engine else None
    checkpoint = training.get("checkpoint", base)
    return _Adapter(name, revision, checkpoint, training.get("window"), training.get("stride"))


def _choose_checkpoint(
    encoder: str | None, adapter: _Adapter, current: Recipe | None
) -> _Checkpoint:
    if encoder and encoder not in DEFAULT_WINDOW:
        return _identify(encoder)
    if adapter.checkpoint and encoder in (None, (base := _identify(adapter.checkpoint)).kind):
        return base
    if current and encoder in (None, current.encoder):
        return _identify(current.checkpoint)
    return _identify(default_checkpoint(encoder or default_encoder()))


def _identify(name: str) -> _Checkpoint:
    name = checkpoints.locate(name)
    revision, settings = checkpoints.identify(name)
    family = family_of(name, settings)
    if family is None and checkpoints.is_adapter(revision):
        raise CmdrError(f"{name} is an adapter for a text encoder; give it as --adapter.")
    return _Checkpoint(name, revision, family)


def _check_window(checkpoint: _Checkpoint, window: int, stride: int | None) -> None:
    _check_range("window", window, MAX_WINDOW)
    if family := checkpoint.family:
        _check_range(f"window for {family.name}", window, family.longest_window)
    _check_range(f"stride for a window of {window}", stride, window)


def _check_range(name: str, value: int | None, largest: int) -> None:
    if value is not None and value not in range(1, largest + 1):
        raise CmdrError(f"The {name} must be from 1 to {largest}, not {value!r}.")
