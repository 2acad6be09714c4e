"""colpali-engine's scorer and its pooler."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from colpali_engine.compression.token_pooling import HierarchicalTokenPooler
from colpali_engine.utils.processing_utils import BaseVisualRetrieverProcessor
from shared import POOL_FACTOR, answer, read_pages, read_queries, timed, top


def scan(vectors: Path, queries: Path) -> dict[str, Any]:
    # In order of length, which spares it nearly all of its padding.
    numbers, pages = zip(*sorted(zip(*read_pages(vectors), strict=True), key=_length), strict=True)

    def run(dtype: torch.dtype) -> Any:
        tensors = [torch.from_numpy(page).to(dtype) for page in pages]

        def best(query: Any) -> list[int]:
            asked = [torch.from_numpy(query).to(dtype)]
            scores = BaseVisualRetrieverProcessor.score_multi_vector(asked, tensors, device="cpu")
            return top(scores[0].numpy(), numbers)

        return timed(best, read_queries(queries))

    return {"float32": run(torch.float32), "bfloat16": run(torch.bfloat16)}


def _length(numbered: tuple[int, Any]) -> int:
    return len(numbered[1])


def pool(pages: Path) -> float:
    pooler, tensors = HierarchicalTokenPooler(), list(torch.from_numpy(np.load(pages)))
    return timed(lambda page: pooler.pool_embeddings([page], pool_factor=POOL_FACTOR), tensors)[0]


if __name__ == "__main__":
    answer(scan=scan, pool=pool)
