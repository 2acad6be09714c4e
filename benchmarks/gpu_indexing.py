"""ColQwen2-2B with random weights, page images to vectors, beside plain windows in transformers.

    python -m benchmarks.gpu_indexing [--pages N] [--memory GIB]

It needs only torch, torchvision, transformers, numba, scipy and psutil.
Without a GPU it runs a toy model.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmarks.gpu_models import FULL, TINY, Pictures, plain_windows, random_colqwen
from core.encoders.colqwen import ColQwen
from core.encoders.document import encode_document
from core.encoders.hardware import GIB
from core.encoders.recipe import DEFAULT_POOL, Recipe
from core.encoders.visual import VisualEncoder
from core.encoders.windows import chunk

RUNS = 3
LETTER = 8.5 / 11


def noisy_pages(count: int, pixels: int) -> Pictures:
    height = int((pixels / LETTER) ** 0.5)
    noise = np.random.default_rng(0).integers(
        0, 256, (count, height, int(height * LETTER), 3), "u1"
    )
    return Pictures([Image.fromarray(page) for page in noise])


def ours(encoder: VisualEncoder, source: Pictures, window: int, stride: int) -> None:
    recipe = Recipe("visual", "random", "", None, window, stride, DEFAULT_POOL)
    for _ in encode_document(encoder, recipe, source):
        pass


def plain(model: Any, processor: Any, source: Pictures, batch: int) -> None:
    """It is not asked to pool."""
    windows = [window.units for window in chunk(source.pictures, 4, 2)]
    for first in range(0, len(windows), batch):
        plain_windows(model, processor, windows[first : first + batch])


def measure(name: str, pages: int, work: Callable[[], None]) -> float:
    """Print and return the median pages a second, after one run to warm up."""
    cuda = torch.cuda.is_available()
    if cuda:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    rates = []
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        work()
        rates.append(pages / (time.perf_counter() - start))
    first, *rates = rates
    memory = f"{torch.cuda.max_memory_reserved() / GIB:.1f} GiB" if cuda else "not measured"
    print(
        f"{name:36} {statistics.median(rates):6.1f} pages/s "
        f"({min(rates):.1f} to {max(rates):.1f}; first run {first:.1f}), GPU memory {memory}"
    )
    return statistics.median(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=128)
    parser.add_argument("--memory", type=float, help="run cmdr alone, within this many GiB")
    arguments = parser.parse_args()
    if torch.cuda.is_available():
        if arguments.memory:
            total = torch.cuda.get_device_properties(0).total_memory
            torch.cuda.set_per_process_memory_fraction(arguments.memory * GIB / total)
        model, processor = random_colqwen(FULL, "cuda", torch.bfloat16)
    else:
        model, processor = random_colqwen(TINY, "cpu", torch.float32)
    encoder = VisualEncoder(ColQwen(model, processor))
    source = noisy_pages(arguments.pages, encoder.backbone.max_pixels)
    print(f"{encoder.describe()}; {model.num_parameters() / 1e9:.2f} billion parameters")
    rate = partial(measure, pages=source.count)
    joint = rate("cmdr, w=4, s=2, pooled", work=partial(ours, encoder, source, 4, 2))
    if arguments.memory:
        return
    alone = rate("cmdr, w=1, pooled", work=partial(ours, encoder, source, 1, 1))
    peer = max(
        rate(
            f"transformers, w=4, s=2, batch of {n}",
            work=partial(plain, model, processor, source, n),
        )
        for n in (1, 4)
    )
    print(f"{joint / peer:.2f}× transformers' speed; {alone / joint:.2f}× our own time at w=1")


if __name__ == "__main__":
    main()
