"""sentence-transformers, timed on encoding alone: not on starting, loading, reading or storing."""

import json
import time
from functools import partial
from pathlib import Path

import torch
from sentence_transformers import MultiVectorEncoder
from shared import answer

UNTRUNCATED = 512


def encode(dtype: torch.dtype, model: Path, passages: Path) -> tuple[float, str]:
    """The seconds, and the vector instructions that torch found."""
    encoder = MultiVectorEncoder(str(model), device="cpu").to(dtype)
    encoder[0].document_length = UNTRUNCATED
    texts = json.loads(passages.read_bytes())
    start = time.perf_counter()
    encoder.encode_document(texts)
    return time.perf_counter() - start, torch.backends.cpu.get_cpu_capability()


if __name__ == "__main__":
    answer(defaults=partial(encode, torch.float32), bfloat16=partial(encode, torch.bfloat16))
