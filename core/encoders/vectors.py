"""What encoders hand to storage and scoring, the same for words and for images."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class PageVectors:
    """One page's pooled multivector and the patches behind it.

    Attributes:
        page: 1-based position in the file.
        vectors: (vectors, dim) unit length; none for a page with nothing to encode.
        members: (patches,) the row of `vectors` that each patch was pooled into.
        boxes: (patches, 4) each patch's box on the page as displayed.
        offsets: (patches,) where each patch starts in `Page.text`; -1 for an image's patches.
        window: the first and last page of the windows that encoded this page.
    """

    page: int
    vectors: NDArray[np.float16]
    members: NDArray[np.int32]
    boxes: NDArray[np.float32]
    offsets: NDArray[np.int32]
    window: tuple[int, int]


@dataclass(frozen=True, eq=False)
class QueryVectors:
    """A question's multivector.

    Attributes:
        vectors: (tokens, dim) unit length.
        spans: (tokens, 2) each token's start and end in the question; 0, 0 for markers and padding.
    """

    vectors: NDArray[np.float32]
    spans: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Patches:
    """Unpooled vectors, each with its place: a row a patch, in reading order.

    Attributes:
        vectors: (patches, dim) unit length.
        boxes, offsets: as in `PageVectors`.
    """

    vectors: NDArray[np.float32]
    boxes: NDArray[np.float32]
    offsets: NDArray[np.int32]

    def __getitem__(self, rows: slice) -> "Patches":
        return Patches(self.vectors[rows], self.boxes[rows], self.offsets[rows])


def unit_length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale each row to length 1. A row of zeros stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
