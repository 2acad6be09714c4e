"""Loading a transformers model onto the best device, for every encoder that runs on torch."""

import threading
import timeit
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from core.encoders.hardware import apple_gpu, usable_gpu
from core.encoders.weights import lora_updates
from core.errors import CmdrError, UnavailableError

# Four tiles through one of SigLIP's layers: a fraction of a second on any CPU.
TRIAL_PRODUCT = (4096, 768), (768, 3072)

_mps_turn = threading.Lock()


def best_placement(mps: bool = False) -> tuple[torch.device, torch.dtype]:
    """bfloat16 only where the hardware has it: emulated, it is slower than float32.

    Args:
        mps: whether Apple's GPU will do, for a caller that waits its `turn_on` it.
    """
    if gpu := usable_gpu():
        return torch.device("cuda"), torch.bfloat16 if gpu.bfloat16 else torch.float32
    if mps and apple_gpu():
        return torch.device("mps"), torch.bfloat16
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32


def turn_on(device: torch.device) -> AbstractContextManager[object]:
    """Apple's GPU driver crashes when two threads give it work at once."""
    return _mps_turn if device.type == "mps" else nullcontext()


def read_model(kind: Any, folder: Path, **options: Any) -> Any:
    """`kind.from_pretrained`, refusing a checkpoint that would leave layers random."""
    with _loading(folder):
        model, report = kind.from_pretrained(
            folder,
            output_loading_info=True,
            use_safetensors=True,
            trust_remote_code=False,
            **options,
        )
    # Nothing here reads a pooler, and checkpoints often leave it out.
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise CmdrError(f"The model in {folder} lacks {missing[0]}; choose a whole checkpoint.")
    return model


def read_processor(kind: Any, folder: Path) -> Any:
    with _loading(folder):
        return kind.from_pretrained(folder, trust_remote_code=False)


def merge_adapter(model: torch.nn.Module, adapter: Path | None) -> None:
    if adapter is None:
        return
    weights = {name: weight.data for name, weight in model.named_parameters()}
    for name, update in lora_updates(adapter, {n: tuple(w.shape) for n, w in weights.items()}):
        weights[name] += torch.from_numpy(update)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA's has a class of its own."""
    return isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)


@contextmanager
def enough_memory() -> Iterator[None]:
    """Turn a full GPU into a message."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise UnavailableError(
            "The GPU is out of memory; close other programs that use it, "
            "or index with a smaller --window or with --encoder text."
        ) from error


def describe_placement(model: Any) -> str:
    """A transformers model's device, precision and attention kernel."""
    kind = model.device.type
    device = torch.cuda.get_device_name(model.device) if kind == "cuda" else kind.upper()
    precision = str(model.dtype).removeprefix("torch.")
    return f"{device}, {precision}, torch with {model.config._attn_implementation} attention"


@cache
def teraflops() -> float:
    """How fast the best device multiplies matrices of a vision tower's size, in a second."""
    device, dtype = best_placement(mps=True)
    with turn_on(device):
        left, right = (torch.ones(size, device=device, dtype=dtype) for size in TRIAL_PRODUCT)
        # Reading a number of the result waits for a GPU.
        seconds = min(timeit.repeat(lambda: (left @ right)[0, 0].item(), number=1, repeat=5))
    return 2 * len(left) * right.numel() / seconds / 1e12


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise UnavailableError(
            f"The model in {folder} does not load ({cause}); fetch it again or choose another."
        ) from error
