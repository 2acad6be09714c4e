"""The distances that pooling starts from, in single precision, which SciPy does not offer.

Not a matrix product: that wakes BLAS's threads, which then spin on the encoder's cores.
"""

import numba
import numpy as np
from numpy.typing import NDArray


@numba.njit(nogil=True, cache=True, fastmath=True)
def distances(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """Between every two of (count, dim) vectors, in the order of `scipy.spatial.distance.pdist`."""
    count, dim = vectors.shape
    found, pair = np.empty(count * (count - 1) // 2), 0
    for first in range(count):
        for second in range(first + 1, count):
            squares = np.float32(0)
            for axis in range(dim):
                step = vectors[first, axis] - vectors[second, axis]
                squares += step * step
            found[pair] = np.sqrt(squares)
            pair += 1
    return found
