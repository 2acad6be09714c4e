"""fast-plaid: its index, searched at several settings."""

from pathlib import Path
from typing import Any

import torch
from fast_plaid.search import FastPlaid
from shared import DEPTH, answer, read_pages, read_queries, timed

# Its centroids are found on this many pages. Even so, building takes 20 minutes of CPU.
SAMPLED_PAGES = 2500
# Cells probed for a token, and pages scored in full. The last are its defaults.
SETTINGS = (1, 64), (2, 256), (4, 1024), (8, 4096)


def build(vectors: Path, index: Path) -> None:
    pages = list(map(torch.from_numpy, read_pages(vectors)[1]))
    FastPlaid(str(index), device="cpu").create(pages, n_samples_kmeans=SAMPLED_PAGES)


def search(vectors: Path, queries: Path, index: Path) -> dict[str, Any]:
    numbers, plaid = read_pages(vectors)[0], FastPlaid(str(index), device="cpu")

    def at(probes: int, scored: int) -> Any:
        def best(query: Any) -> list[int]:
            options = {"n_ivf_probe": probes, "n_full_scores": scored, "show_progress": False}
            (hits,) = plaid.search(torch.from_numpy(query)[None], DEPTH, **options)
            return [numbers[page] for page, _ in hits]

        return timed(best, read_queries(queries))

    return {f"n_ivf_probe={a}, n_full_scores={b}": at(a, b) for a, b in SETTINGS}


if __name__ == "__main__":
    answer(build=build, search=search)
