"""Loading a transformers model onto the best device, for every encoder that runs on torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from core.encoders.hardware import usable_gpu
from core.encoders.weights import lora_updates
from core.errors import CmdrError


def best_placement() -> tuple[torch.device, torch.dtype]:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32."""
    if gpu := usable_gpu():
        return torch.device("cuda"), torch.bfloat16 if gpu.bfloat16 else torch.float32
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32


def read_model(kind: Any, folder: Path, **options: Any) -> Any:
    """`kind.from_pretrained`, refusing a checkpoint that would leave layers random."""
    transformers.logging.set_verbosity_error()
    try:
        model, report = kind.from_pretrained(
            folder,
            output_loading_info=True,
            use_safetensors=True,
            trust_remote_code=False,
            **options,
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise CmdrError(
            f"The model in {folder} does not load ({cause}); fetch it again or choose another."
        ) from error
    # Nothing here reads a pooler, and checkpoints often leave it out.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise CmdrError(f"The model in {folder} lacks {missing[0]}; choose a whole checkpoint.")
    return model


def merge_adapter(model: torch.nn.Module, adapter: Path | None) -> None:
    if adapter is None:
        return
    weights = {name: weight.data for name, weight in model.named_parameters()}
    for name, update in lora_updates(adapter, {n: tuple(w.shape) for n, w in weights.items()}):
        weights[name] += torch.from_numpy(update)


@contextmanager
def enough_memory() -> Iterator[None]:
    """Turn a full GPU into a message."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise CmdrError(
            "The GPU is out of memory; close other programs that use it, "
            "or index with a smaller --window or with --encoder text."
        ) from error


def describe_placement(model: Any) -> str:
    """A transformers model's device, precision and attention kernel."""
    device = torch.cuda.get_device_name(model.device) if model.device.type == "cuda" else "CPU"
    precision = str(model.dtype).removeprefix("torch.")
    return f"{device}, {precision}, torch with {model.config._attn_implementation} attention"
