"""numkong, on every core: its MaxSim, and its int8 product, which can be quicker."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

import numkong
import numpy as np
from shared import answer, read_pages, read_queries, timed, top

# Their similarities stay in the CPU's cache.
BLOCK_PAGES = 64


def scan(vectors: Path, queries: Path) -> dict[str, Any]:
    numbers, pages = read_pages(vectors)
    blocks = [pages[first : first + BLOCK_PAGES] for first in range(0, len(pages), BLOCK_PAGES)]
    asked = read_queries(queries)
    with ThreadPoolExecutor(os.cpu_count()) as cores:

        def run(pack_query: Any, pack_block: Any, score: Any) -> Any:
            packed = list(map(pack_block, blocks))

            def best(query: Any) -> list[int]:
                scored = cores.map(score, [pack_query(query)] * len(packed), packed)
                return top(np.fromiter(chain.from_iterable(scored), float), numbers)

            return timed(best, asked)

        return {
            "maxsim_packed, bfloat16": run(_pack, lambda block: list(map(_pack, block)), _maxsim),
            "dots_packed, int8": run(_bytes, _pack_bytes, _dots),
        }


def _pack(vectors: Any) -> Any:
    return numkong.maxsim_pack(numkong.Tensor(np.float32(vectors)).astype("bf16"), dtype="bf16")


def _maxsim(query: Any, block: Any) -> list[float]:
    return [-numkong.maxsim_packed(query, page) for page in block]


def _bytes(vectors: Any) -> Any:
    """A unit vector of a hundred dimensions has hardly any beyond a half."""
    return np.rint(254 * np.float32(vectors)).clip(-127, 127).astype(np.int8)


def _pack_bytes(block: Any) -> Any:
    starts = np.cumsum([0, *map(len, block[:-1])])
    return numkong.dots_pack(_bytes(np.concatenate(block)), dtype="int8"), starts


def _dots(query: Any, block: Any) -> list[float]:
    dots = np.asarray(numkong.dots_packed(query, block[0]))
    return np.maximum.reduceat(dots, block[1], axis=1).sum(axis=0).tolist()


if __name__ == "__main__":
    answer(scan=scan)
