"""`cmdr add`, from launch to searchable, beside sentence-transformers encoding the same passages.

    python -m benchmarks.indexing MANUAL.pdf

The peer is timed on encoding alone: not on starting, loading, reading, pooling or storing.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from core.documents.readers import Readers
from core.encoders import checkpoints
from core.encoders.hardware import GIB
from core.encoders.loading import load_encoder
from core.encoders.passages import PASSAGE_TOKENS, cut_passages
from core.encoders.recipe import resolve_recipe
from core.encoders.tokens import read_tokenizer

SAMPLE_SECONDS = 0.25
UNTRUNCATED = 512


def add(pdf: Path, library: Path) -> tuple[float, int]:
    """Wall seconds, and the most bytes resident in the command and its workers together."""
    command = [sys.executable, "-m", "app.cli", "add", "--encoder", "text", str(pdf)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=os.environ | {"CMDR_LIBRARY": str(library)})
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            tree = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in tree))
        time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        sys.exit("cmdr add failed.")
    return time.perf_counter() - start, peak


def read_passages(pdf: Path, scratch: Path, model: Path) -> tuple[list[str], int]:
    """The passages that cmdr encodes from the text layer, and their number of tokens."""
    tokenizer = read_tokenizer(model)
    with closing(Readers()) as readers:
        numbers = range(1, readers.prepare(pdf, scratch, None).pages + 1)
        passages = [
            passage.ids.tolist()
            for reading in readers.pages(scratch, numbers)
            for passage in cut_passages(reading.page, tokenizer, PASSAGE_TOKENS)
        ]
    return tokenizer.decode_batch(passages, skip_special_tokens=False), sum(map(len, passages))


def peer(model: Path, passages: list[str], bfloat16: bool) -> float:
    from sentence_transformers import MultiVectorEncoder

    encoder = MultiVectorEncoder(str(model))
    encoder[0].document_length = UNTRUNCATED
    if bfloat16:
        encoder.bfloat16()
    start = time.perf_counter()
    vectors = encoder.encode_document(passages)
    seconds = time.perf_counter() - start
    print(f"(the peer's longest passage has {max(map(len, vectors))} vectors)")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdf", type=Path)
    parser.add_argument("--bfloat16", action="store_true", help="time the peer in bfloat16 too")
    arguments = parser.parse_args()
    recipe = resolve_recipe("text")
    # The one-off download and conversion are no part of indexing.
    print(load_encoder(recipe).describe())
    model = checkpoints.fetch(recipe.checkpoint, recipe.revision)
    with tempfile.TemporaryDirectory() as scratch:
        ours, peak = add(arguments.pdf, Path(scratch) / "library")
        passages, tokens = read_passages(arguments.pdf, Path(scratch) / "copy.pdf", model)
    print(f"{len(passages)} passages, {tokens} tokens")
    print(f"cmdr add: {ours:.1f} s, {tokens / ours:.0f} tokens/s, {peak / GIB:.2f} GiB at the peak")
    for bfloat16 in [False, True] if arguments.bfloat16 else [False]:
        theirs = peer(model, passages, bfloat16)
        print(
            f"sentence-transformers, {'bfloat16' if bfloat16 else 'defaults'}: {theirs:.1f} s, "
            f"{tokens / theirs:.0f} tokens/s; cmdr is {theirs / ours:.2f}× as fast"
        )


if __name__ == "__main__":
    main()
