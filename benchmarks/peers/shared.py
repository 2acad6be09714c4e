"""What every peer's script needs. It imports nothing of cmdr, which their environments lack."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Results are compared this deep.
DEPTH = 10
POOL_FACTOR = 3


def read_pages(folder: Path) -> tuple[list[int], list[NDArray[np.float16]]]:
    """The pages that have vectors: their positions among all pages, and the vectors."""
    pages = np.split(np.load(folder / "vectors.npy"), np.load(folder / "borders.npy")[1:-1])
    filled = [number for number, page in enumerate(pages) if len(page)]
    return filled, [pages[number] for number in filled]


def read_queries(path: Path) -> list[NDArray[np.float32]]:
    with np.load(path) as queries:
        return list(queries.values())


def top(scores: NDArray[np.floating], numbers: Sequence[int]) -> list[int]:
    """The numbers of the pages that score best."""
    best = np.argpartition(-scores, DEPTH)[:DEPTH]
    return [numbers[page] for page in best[np.argsort(-scores[best])]]


def timed(work: Callable[[Any], Any], items: Sequence[Any]) -> tuple[float, list[Any]]:
    """The median seconds for an item, after one untimed run; and every result."""
    work(items[0])
    seconds, results = [], []
    for item in items:
        start = time.perf_counter()
        results.append(work(item))
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), results


def answer(**tasks: Callable[..., Any]) -> None:
    """Run the task that the first argument names on the rest, and print its result as JSON."""
    name, *arguments = sys.argv[1:]
    print(json.dumps(tasks[name](*map(Path, arguments))))
