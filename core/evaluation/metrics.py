"""Ranking metrics with binary relevance, as trec_eval defines them, and their uncertainty."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

# Enough for the ends of an interval to settle to about a tenth of a point.
RESAMPLES = 10_000
CONFIDENCE = 0.95


def ndcg(ranked: Sequence[int], right: Collection[int], k: int) -> float:
    """With one right page: 1 in first place, 0.63 in second, 0.5 in third."""
    gain = sum(1 / math.log2(rank + 1) for rank in _ranks(ranked, right, k))
    return gain / sum(1 / math.log2(rank + 1) for rank in range(1, min(k, len(right)) + 1))


def recall(ranked: Sequence[int], right: Collection[int], k: int) -> float:
    """The share of the right pages that are among the first `k`."""
    return len(_ranks(ranked, right, k)) / len(right)


def reciprocal_rank(ranked: Sequence[int], right: Collection[int], k: int) -> float:
    """One over the place of the first right page; 0 if it is not among the first `k`."""
    return 1 / min(_ranks(ranked, right, k), default=math.inf)


METRICS: dict[str, Callable[[Sequence[int], Collection[int], int], float]] = {
    "nDCG": ndcg,
    "recall": recall,
    "MRR": reciprocal_rank,
}


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def estimate(strata: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the strata's means, with a percentile bootstrap that resamples within each.

    The seed is fixed, so that a rerun agrees.
    """
    random = np.random.default_rng(0)
    means = []
    for scores in strata:
        # Scores take few distinct values, so drawing how often each occurs needs little memory.
        values, counts = np.unique(scores, return_counts=True)
        drawn = random.multinomial(len(scores), counts / len(scores), RESAMPLES)
        means.append(drawn @ values / len(scores))
    resampled = np.mean(means, axis=0)
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(float(np.mean([np.mean(scores) for scores in strata])), float(low), float(high))


def _ranks(ranked: Sequence[int], right: Collection[int], k: int) -> list[int]:
    return [rank for rank, page in enumerate(ranked[:k], 1) if page in right]
