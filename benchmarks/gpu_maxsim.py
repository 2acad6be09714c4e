"""Exact MaxSim on a GPU, beside colpali-engine's scorer on the same vectors.

    python -m benchmarks.gpu_maxsim [--pages N]

It needs only torch and colpali-engine. Without a GPU it runs at toy size, to show that it runs.
The vectors are random, since an exhaustive scan's time does not depend on their values.
"""

import argparse

import numpy as np
import torch
from colpali_engine.utils.processing_utils import BaseVisualRetrieverProcessor
from numpy.typing import NDArray

from benchmarks.peers.shared import timed
from core.retrieval.gpu_scan import GpuScan
from core.retrieval.quantising import quantise

DIM, TOKENS, QUESTIONS = 128, 32, 10
# Pages of uneven length, 150 vectors on average.
SHORTEST, LONGEST = 20, 280
# Pages that are rounded at a time, as a document's would be.
DOCUMENT = 500


def unit_vectors(count: int, device: str) -> torch.Tensor:
    return torch.nn.functional.normalize(torch.randn(count, DIM, device=device))


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000 if device == "cuda" else 500)
    torch.manual_seed(0)
    # In order of length, which spares the peer nearly all of its padding.
    counts = torch.randint(SHORTEST, LONGEST + 1, (parser.parse_args().pages,)).sort().values
    parts, pages = [], list[torch.Tensor]()
    for own in counts.split(DOCUMENT):
        vectors = unit_vectors(int(own.sum()), device)
        parts.append(quantise(vectors.cpu().numpy()))
        pages += vectors.bfloat16().split(own.tolist())
    questions = [unit_vectors(TOKENS, "cpu") for _ in range(QUESTIONS)]

    scan = GpuScan(parts, counts.numpy(), device)
    seconds, scores = timed(lambda query: scan.best_matches(query.numpy(), -1).sum(1), questions)
    name = torch.cuda.get_device_name() if device == "cuda" else "CPU (GPU not measured)"
    print(f"{name}, {len(counts)} pages\n{'cmdr':46} {1000 * seconds:8.1f} ms")

    # Its pages are on the device already, and it is tried as a list and as one padded tensor.
    padded = torch.nn.utils.rnn.pad_sequence(pages, batch_first=True)
    for form, held in (("list", pages), ("padded", padded)):
        for batch in (128, 8192):

            def score(query: torch.Tensor, held: object = held, batch: int = batch) -> NDArray:
                asked = [query.to(device, torch.bfloat16)]
                scorer = BaseVisualRetrieverProcessor.score_multi_vector
                return scorer(asked, held, batch, device)[0].numpy()

            theirs, expected = timed(score, questions)
            gap = np.abs(np.subtract(scores, expected)).max() / TOKENS
            print(
                f"{f'colpali-engine, {form}, batches of {batch}':46} {1000 * theirs:8.1f} ms "
                f"({theirs / seconds:.1f}×; scores within {gap:.3f} a token)"
            )


if __name__ == "__main__":
    main()
