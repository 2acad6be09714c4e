"""A volume as it is searched: its structure and an 8-bit copy of its vectors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.encoders.vectors import PageVectors
from core.retrieval.maxsim import Groups
from core.retrieval.quantising import Quantised, quantise
from core.retrieval.structure.reading import Structure
from core.retrieval.structure.ties import gather

PATCH = np.dtype([("member", "u4"), ("box", "f2", 4)])


@dataclass(frozen=True, eq=False)
class Scannable:
    """Vectors laid out for the scan. A pooled vector belongs to every segment with a patch of it.

    Attributes:
        page_borders: (pages + 1,) in `vectors`.
        segment_rows: rows of `vectors`, segment after segment.
        segment_borders: (segments + 1,) in `segment_rows`.
        patches: a record of type `PATCH` each; `member` counts within the page.
        patch_borders: (pages + 1,) in `patches`.
        windows: (pages, 2)
    """

    vectors: Quantised
    page_borders: NDArray[np.int64]
    segment_rows: NDArray[np.int32]
    segment_borders: NDArray[np.int64]
    patches: NDArray[np.void]
    patch_borders: NDArray[np.int64]
    windows: NDArray[np.int32]

    def pages(self) -> Groups:
        return Groups.of(self.vectors, self.page_borders)

    def of_segments(self, segments: NDArray[np.integer]) -> Groups:
        members, borders = gather(self.segment_borders, segments)
        return Groups.of(self.vectors[self.segment_rows[members]], borders)

    def of_page(self, page: int) -> tuple[Quantised, NDArray[np.void]]:
        """A page's vectors and patches."""
        rows = slice(*self.page_borders[page - 1 : page + 1])
        return self.vectors[rows], self.patches[slice(*self.patch_borders[page - 1 : page + 1])]


@dataclass(frozen=True, eq=False)
class Loaded:
    """`scannable` is None while the document answers to keywords only."""

    structure: Structure
    scannable: Scannable | None


def lay_out(pages: Iterable[PageVectors], structure: Structure) -> Scannable:
    """Quantise a document's vectors and sort them into its segments."""
    # These grow in place: joining lists of arrays would hold a long document twice.
    codes, scales, signs, patches, rows = (bytearray() for _ in range(5))
    page_borders, patch_borders, sizes, windows, dim = [0], [0], [0], [], 0
    for page in pages:
        segments = structure.segments[slice(*structure.page_borders[page.page - 1 : page.page + 1])]
        pairs = np.unique(_segment_of(page, segments) * len(page.vectors) + page.members)
        owners, members = np.divmod(pairs, max(len(page.vectors), 1))
        rows += (page_borders[-1] + members).astype(np.int32).tobytes()
        sizes += np.bincount(owners, minlength=len(segments)).tolist()
        records = np.empty(len(page.members), PATCH)
        records["member"], records["box"] = page.members, page.boxes
        patches += records.tobytes()
        quantised = quantise(page.vectors)
        codes += quantised.codes.tobytes()
        scales += quantised.scales.tobytes()
        signs += quantised.signs.tobytes()
        dim = quantised.codes.shape[1]
        page_borders.append(page_borders[-1] + len(page.vectors))
        patch_borders.append(patch_borders[-1] + len(records))
        windows.append(page.window)
    return Scannable(
        vectors=Quantised(
            np.frombuffer(codes, np.uint8).reshape(page_borders[-1], dim),
            np.frombuffer(scales, np.float32),
            np.frombuffer(signs, np.uint8).reshape(page_borders[-1], dim // 8),
        ),
        page_borders=np.array(page_borders),
        segment_rows=np.frombuffer(rows, np.int32),
        segment_borders=np.cumsum(sizes),
        patches=np.frombuffer(patches, PATCH),
        patch_borders=np.array(patch_borders),
        windows=np.array(windows, np.int32),
    )


def _segment_of(page: PageVectors, segments: NDArray[np.void]) -> NDArray[np.int64]:
    """Each patch's segment: the one that holds its word, or the nearest to an image's cell."""
    if (page.offsets >= 0).all():
        order = np.argsort(segments["start"])
        return order[np.searchsorted(segments["start"][order][1:], page.offsets, side="right")]
    centres = ((page.boxes[:, :2] + page.boxes[:, 2:]) / 2)[:, None]
    boxes = segments["box"][None]
    outside = np.maximum(0, np.maximum(boxes[..., :2] - centres, centres - boxes[..., 2:]))
    return np.linalg.norm(outside, axis=2).argmin(axis=1)
