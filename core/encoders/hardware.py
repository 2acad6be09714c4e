"""What this machine offers, found without importing torch unless there is a GPU."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

GIB = 1 << 30


@dataclass(frozen=True)
class Gpu:
    name: str
    memory: int
    bfloat16: bool


def cpu_threads() -> int:
    """The cores that this process may use. A second thread on one adds nothing to matrix work."""
    # A cluster's worker is given a share of its machine.
    if (share := os.environ.get("CMDR_THREADS", "")).isdecimal():
        return max(1, int(share))
    import psutil

    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


@cache
def installed_gpu() -> str | None:
    """The name of the NVIDIA card, whether or not torch can use it."""
    program = shutil.which("nvidia-smi")
    if program is None:
        return None
    command = [program, "--query-gpu=name", "--format=csv,noheader"]
    try:
        names = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return names.stdout.partition("\n")[0].strip() or None


@cache
def usable_gpu() -> Gpu | None:
    """The card that torch computes on."""
    if installed_gpu() is None:
        return None
    import torch

    if not torch.cuda.is_available():
        return None
    card = torch.cuda.get_device_properties(0)
    # A build of torch has no kernels for cards older than its oldest architecture.
    oldest = min(int(name.split("_")[1].rstrip("af")) for name in torch.cuda.get_arch_list())
    if card.major * 10 + card.minor < oldest:
        return None
    return Gpu(card.name, card.total_memory, bfloat16=card.major >= 8)


@cache
def apple_gpu() -> bool:
    """Whether torch can compute on Apple silicon's GPU, through MPS."""
    if (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return False
    import torch

    return torch.backends.mps.is_available()
