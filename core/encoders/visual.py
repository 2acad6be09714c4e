"""The visual encoder: windows of page images through any vision-language backbone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image

from core.encoders.encoder import EncodedWindow, PageSource, Unit
from core.encoders.hardware import cpu_threads
from core.encoders.threads import map_ahead
from core.encoders.torch_models import enough_memory
from core.encoders.vectors import Patches, QueryVectors
from core.encoders.windows import Window

# Pages in one pass, counting each window's. Larger batches only cost memory.
BATCH_PAGES = 8
# Enough to resize and normalise images as fast as a large GPU encodes them.
PREPARING_THREADS = 4


@dataclass(frozen=True, eq=False)
class PageGrid:
    """A page's pixels or vision features. Its patches run along `rows` of `columns` cells."""

    values: torch.Tensor
    rows: int
    columns: int


class Backbone(Protocol):
    """What differs between models. Nothing here turns gradients off, so it serves training too."""

    dim: int
    max_pixels: int
    device: torch.device
    model: Any
    layers: torch.nn.ModuleList
    projection: torch.nn.Linear

    def prepare(self, image: Image) -> PageGrid:
        """A page's pixels as the model takes them, on the CPU."""

    def see(self, pages: Sequence[PageGrid]) -> list[PageGrid]:
        """Each page's vision features, which depend on no other page."""

    def embed_windows(self, windows: Sequence[Sequence[PageGrid]]) -> list[torch.Tensor]:
        """Each window's (patches, dim) unit vectors, page after page, from vision features."""

    def embed_query(self, text: str) -> tuple[torch.Tensor, NDArray[np.int32]]:
        """The two halves of a `QueryVectors`."""

    def embed_queries(self, texts: Sequence[str]) -> list[torch.Tensor]:
        """Each question's vectors, from one padded batch."""

    def describe(self) -> str: ...


class VisualEncoder:
    reads_images = True

    def __init__(self, backbone: Backbone, batch_pages: int = BATCH_PAGES) -> None:
        self.backbone = backbone
        self.dim = backbone.dim
        self._batch_pages = batch_pages
        self._cuda = backbone.device.type == "cuda"
        # On a stream of their own, a question's kernels overtake those queued for a document.
        self._query_stream = torch.cuda.Stream(priority=-1) if self._cuda else None

    def units(self, source: PageSource, numbers: range, window: int) -> Iterator[Unit]:
        return map(Unit, numbers)

    def encode_windows(
        self, windows: Iterable[Window[Unit]], source: PageSource
    ) -> Iterator[EncodedWindow]:
        """Rendering, preparing, the model and the caller all work at once, on successive pages."""
        features: dict[int, PageGrid] = {}
        batches = self._batches(list(windows), source)
        for encoded, copied in map_ahead(partial(self._launch, features), batches, threads=1):
            if copied is not None:
                copied.synchronize()
            yield from encoded

    @torch.inference_mode()
    def encode_query(self, text: str) -> QueryVectors:
        with enough_memory(), torch.cuda.stream(self._query_stream):
            vectors, spans = self.backbone.embed_query(text)
            return QueryVectors(vectors.cpu().numpy(), spans)

    def describe(self) -> str:
        return self.backbone.describe()

    def _batches(self, windows: list[Window[Unit]], source: PageSource) -> Iterator["_Batch"]:
        numbers = _page_numbers(windows)
        images = source.images(numbers, self.backbone.max_pixels)
        threads = min(PREPARING_THREADS, cpu_threads())
        prepared = zip(numbers, map_ahead(self.backbone.prepare, images, threads), strict=True)
        last_read = 0
        while windows:
            size = max(1, self._batch_pages // len(windows[0].units))
            batch, windows = windows[:size], windows[size:]
            fresh = [number for number in _page_numbers(batch) if number > last_read]
            last_read = fresh[-1]
            yield _Batch(batch, dict(islice(prepared, len(fresh))))

    def _launch(
        self, features: dict[int, PageGrid], batch: "_Batch"
    ) -> tuple[list[EncodedWindow], torch.cuda.Event | None]:
        """Queue a batch without waiting for it, so that a GPU always has the next one at hand.

        `features` carries pages from one batch to the next, so that each is seen only once.
        On a GPU, the vectors are filled in only when the event has passed.
        """
        windows, encoded = batch.windows, list[EncodedWindow]()
        with enough_memory():
            while windows:
                size = max(1, self._batch_pages // len(windows[0].units))
                try:
                    encoded += self._encode(windows[:size], batch.pixels, features)
                    windows = windows[size:]
                except torch.OutOfMemoryError:
                    # A smaller batch gives the same vectors; a smaller window would not.
                    if size == 1:
                        raise
                    self._batch_pages //= 2
        return encoded, torch.cuda.current_stream().record_event() if self._cuda else None

    @torch.inference_mode()
    def _encode(
        self,
        windows: Sequence[Window[Unit]],
        pixels: dict[int, PageGrid],
        features: dict[int, PageGrid],
    ) -> list[EncodedWindow]:
        numbers = _page_numbers(windows)
        for number in features.keys() - numbers:
            if number < numbers[0]:
                del features[number]
        fresh = [number for number in numbers if number not in features]
        features.update(zip(fresh, self.backbone.see([pixels[n] for n in fresh]), strict=True))
        pages = [[features[unit.page] for unit in window.units] for window in windows]
        return list(map(_with_places, windows, pages, self.backbone.embed_windows(pages)))


@dataclass(frozen=True)
class _Batch:
    """Windows, and the pixels of those of their pages that no earlier batch had."""

    windows: list[Window[Unit]]
    pixels: dict[int, PageGrid]


def grid_boxes(rows: int, columns: int) -> NDArray[np.float32]:
    """(rows × columns, 4) the cells of a page, row by row."""
    y, x = np.divmod(np.arange(rows * columns), columns)
    return (np.stack([x, y, x + 1, y + 1], axis=1) / ([columns, rows] * 2)).astype(np.float32)


def _page_numbers(windows: Sequence[Window[Unit]]) -> list[int]:
    return sorted({unit.page for window in windows for unit in window.units})


def _with_places(
    window: Window[Unit], pages: Sequence[PageGrid], vectors: torch.Tensor
) -> EncodedWindow:
    boxes = [grid_boxes(page.rows, page.columns) for page in pages]
    offsets = np.full(len(vectors), -1, np.int32)
    patches = Patches(vectors.to("cpu", non_blocking=True).numpy(), np.concatenate(boxes), offsets)
    return EncodedWindow(window, patches, [len(own) for own in boxes])
