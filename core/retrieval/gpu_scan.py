"""Exact MaxSim over every page of a large library, on a CUDA GPU."""

import logging
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from core.retrieval.quantising import ZERO, Quantised

# Vectors in one product: enough to keep a GPU busy, in 200 MB of working memory.
BLOCK_VECTORS = 1 << 19
# The rest of the card's free memory is left to the encoder.
MEMORY_SHARE = 0.25
# A few times the rounding of float16 near 1.
TOLERANCE = 0.005

_log = logging.getLogger(__name__)


class GpuScan:
    """Holds the 8-bit vectors of `parts`, end to end. Page p has the next `counts[p]` of them."""

    def __init__(
        self, parts: Sequence[Quantised], counts: NDArray[np.integer], device: str
    ) -> None:
        self._dtype = torch.float32 if device == "cpu" else torch.float16
        borders = np.concatenate([[0], np.cumsum(counts)])
        shape = int(borders[-1]), parts[0].codes.shape[1]
        self._codes = torch.empty(shape, dtype=torch.int8, device=device)
        sizes = [len(part.codes) for part in parts]
        for rows, part in zip(self._codes.split(sizes), parts, strict=True):
            rows.copy_(torch.from_numpy((part.codes - ZERO).view(np.int8)))
        scales = np.concatenate([part.scales for part in parts])
        self._scales = torch.from_numpy(scales).to(device, self._dtype)[:, None]
        self._counts = torch.tensor(np.diff(borders), device=device)
        firsts = np.searchsorted(borders, range(BLOCK_VECTORS, shape[0], BLOCK_VECTORS))
        self._blocks = [
            (slice(first, last), slice(borders[first], borders[last]))
            for first, last in pairwise(np.unique([0, *firsts, len(counts)]))
        ]

    def best_matches(self, query: NDArray[np.floating], floor: float) -> NDArray[np.float32]:
        """(pages, tokens) MaxSim before its sum, and no lower than `floor`."""
        padded = np.pad(query, ((0, 0), (0, self._codes.shape[1] - query.shape[1])))
        tokens = torch.from_numpy(padded).to(self._codes.device, self._dtype).T
        best = [
            torch.segment_reduce(
                (self._codes[rows].to(self._dtype) @ tokens).mul_(self._scales[rows]),
                "max",
                lengths=self._counts[pages],
                initial=floor,
                # Checking the lengths would wait for the GPU at each block.
                unsafe=True,
            )
            for pages, rows in self._blocks
        ]
        return torch.cat(best).float().cpu().numpy()


def proven_scan(parts: Sequence[Quantised], counts: NDArray[np.integer]) -> GpuScan | None:
    """A scan on the GPU, if the vectors fit there and a trial comes out right."""
    if sum(part.codes.nbytes for part in parts) > MEMORY_SHARE * torch.cuda.mem_get_info()[0]:
        return None
    # The trial asks for some of the last page's own vectors.
    page = np.flatnonzero(counts)[-1]
    last = next(part for part in reversed(parts) if len(part.codes))[np.arange(-counts[page], 0)]
    trial = (last.codes - np.float32(ZERO)) * last.scales[:, None]
    try:
        scan = GpuScan(parts, counts, "cuda")
        found = scan.best_matches(trial[:32], floor=0)[page]
        np.testing.assert_allclose(found, (trial[:32] @ trial.T).max(axis=1), atol=TOLERANCE)
    except (RuntimeError, AssertionError):
        _log.warning("The GPU failed a trial search, so the CPU will search.", exc_info=True)
        return None
    return scan
