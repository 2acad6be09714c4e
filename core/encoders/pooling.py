"""Hierarchical token pooling: a page's similar vectors share one, which remembers its patches."""

import math

import numpy as np
from numpy.typing import NDArray

from core.encoders.vectors import unit_length

# Clustering is quadratic in time and memory, so a poster's worth of patches goes in parts.
LARGEST_PART = 2048


def pool(
    vectors: NDArray[np.float32], factor: int
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Merge (patches, dim) unit vectors into about a `factor`-th as many, by Ward's method.

    Returns:
        The (clusters, dim) unit-length means, and the (patches,) cluster of each patch.
    """
    if factor == 1 or len(vectors) < 2:
        return vectors, np.arange(len(vectors), dtype=np.int32)
    from scipy.cluster.hierarchy import fcluster, ward

    from core.encoders.distances import distances

    members = np.empty(0, np.int32)
    for part in np.array_split(vectors, math.ceil(len(vectors) / LARGEST_PART)):
        clusters = fcluster(ward(distances(part)), math.ceil(len(part) / factor), "maxclust")
        members = np.concatenate([members, clusters + members.max(initial=-1)])
    sums = np.zeros((members.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, members, vectors)
    return unit_length(sums), members
