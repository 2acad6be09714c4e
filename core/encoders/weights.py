"""Weights as arrays, and LoRA adapters as changes to them."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.encoders.checkpoints import read_settings
from core.errors import CmdrError

Weights = dict[str, NDArray[np.float32]]

# With any of these set, an adapter is more than one scale times B·A for each layer.
UNSUPPORTED_LORA = ("use_dora", "rank_pattern", "alpha_pattern", "fan_in_fan_out")
# Libraries give the same projection different names.
PROJECTION_ALIASES = {"custom_text_proj": "embedding_proj_layer"}


@dataclass(frozen=True, eq=False)
class Dense:
    """A layer on top of a transformer: x·weightᵀ + bias, then tanh if asked."""

    weight: NDArray[np.float32]
    bias: NDArray[np.float32] | None = None
    tanh: bool = False


def read_weights(folder: Path, only: str = "") -> Weights:
    """The tensors of a folder's safetensors files whose names start with `only`, as float32."""
    import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
    from safetensors import SafetensorError, safe_open

    weights = {}
    for file in sorted(folder.glob("*.safetensors")):
        try:
            with safe_open(file, "np") as tensors:
                for name in filter(lambda name: name.startswith(only), tensors.keys()):
                    weights[name] = tensors.get_tensor(name).astype(np.float32, copy=False)
        except SafetensorError as error:
            raise CmdrError(
                f"{file} is damaged ({error}); delete it and fetch it again."
            ) from error
    return weights


def lora_updates(
    adapter: Path, shapes: dict[str, tuple[int, ...]]
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """What a PEFT adapter adds to each weight of a model whose weights have these `shapes`.

    PEFT itself needs torch, and skips the layers of an adapter trained under another wrapper
    class. Here every layer finds its weight, or the adapter is refused.
    """
    settings = read_settings(adapter / "adapter_config.json")
    tensors = read_weights(adapter)
    layers = [name.removesuffix(".lora_A.weight") for name in tensors if ".lora_A." in name]
    plain = settings.get("peft_type") == "LORA" and not any(map(settings.get, UNSUPPORTED_LORA))
    if not plain or 2 * len(layers) != len(tensors):
        raise CmdrError(f"{adapter} is not a plain LoRA adapter; merge it with PEFT first.")
    rank = settings["r"]
    scale = settings["lora_alpha"] / (math.sqrt(rank) if settings.get("use_rslora") else rank)
    for layer in layers:
        update = scale * tensors[f"{layer}.lora_B.weight"] @ tensors[f"{layer}.lora_A.weight"]
        name = _same_weight(f"{layer}.weight", shapes)
        if name is None or shapes[name] != update.shape:
            raise CmdrError(
                f"The adapter in {adapter} changes {layer}, which does not fit this model; "
                "pass the checkpoint that it was trained on as --encoder."
            )
        yield name, update


def _same_weight(path: str, names: Collection[str]) -> str | None:
    """The one name that shares the longest ending with `path`, and then the most parts."""
    parts = [PROJECTION_ALIASES.get(part, part) for part in path.split(".")]
    for first in range(len(parts) - 1):
        ending = "." + ".".join(parts[first:])
        if found := [name for name in names if f".{name}".endswith(ending)]:
            shared = {name: len(set(name.split(".")) & set(parts)) for name in found}
            best = [name for name in found if shared[name] == max(shared.values())]
            return best[0] if len(best) == 1 else None
    return None
