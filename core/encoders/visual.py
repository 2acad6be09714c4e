"""The visual encoder: windows of page images through any vision-language backbone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch

from core.encoders.backbone import Backbone, PageGrid
from core.encoders.encoder import EncodedWindow, PageSource, Unit, page_units
from core.encoders.hardware import cpu_threads
from core.encoders.threads import map_ahead
from core.encoders.torch_models import enough_memory, is_out_of_memory, turn_on
from core.encoders.vectors import Patches, QueryVectors
from core.encoders.windows import Window

# Pages in one pass, counting each window's. Larger batches only cost memory.
BATCH_PAGES = 8
# Enough to resize and normalise images as fast as a large GPU encodes them.
PREPARING_THREADS = 4


class VisualEncoder:
    reads_images = True

    def __init__(self, backbone: Backbone, batch_pages: int | None = None) -> None:
        self.backbone = backbone
        self.dim = backbone.dim
        self._cuda = backbone.device.type == "cuda"
        # Elsewhere one window is work enough, and a batch would only hold up progress.
        self._batch_pages = batch_pages or (BATCH_PAGES if self._cuda else 1)
        self._turn = turn_on(backbone.device)
        # On a stream of their own, a question's kernels overtake those queued for a document.
        self._query_stream = torch.cuda.Stream(priority=-1) if self._cuda else None

    def units(self, source: PageSource, numbers: range, window: int) -> Iterator[Unit]:
        return page_units(source, numbers, window)

    def encode_windows(
        self, windows: Iterable[Window[Unit]], source: PageSource
    ) -> Iterator[EncodedWindow]:
        """Rendering, preparing, the model and the caller all work at once, on successive pages."""
        features: dict[int, PageGrid] = {}
        batches = self._batches(list(windows), source)
        launch = partial(self._launch, features)
        for encoded, copied in map_ahead(launch, batches, threads=1, background=True):
            if copied is not None:
                copied.synchronize()
            yield from encoded

    @torch.inference_mode()
    def encode_query(self, text: str) -> QueryVectors:
        with self._turn, enough_memory(), torch.cuda.stream(self._query_stream):
            vectors, spans = self.backbone.embed_query(text)
            return QueryVectors(vectors.cpu().numpy(), spans)

    def describe(self) -> str:
        return self.backbone.describe()

    def _batches(self, windows: list[Window[Unit]], source: PageSource) -> Iterator["_Batch"]:
        numbers = _page_numbers(windows)
        images = source.images(numbers, self.backbone.max_pixels)
        threads = min(PREPARING_THREADS, cpu_threads())
        inputs = map_ahead(self.backbone.prepare, images, threads, background=True)
        prepared = zip(numbers, inputs, strict=True)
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
        with self._turn, enough_memory():
            while windows:
                size = max(1, self._batch_pages // len(windows[0].units))
                try:
                    encoded += self._encode(windows[:size], batch.pixels, features)
                    windows = windows[size:]
                except RuntimeError as error:
                    # A smaller batch gives the same vectors; a smaller window would not.
                    if self._batch_pages == 1 or not is_out_of_memory(error):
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
        for first in range(0, len(fresh), self._batch_pages):
            some = fresh[first : first + self._batch_pages]
            features.update(zip(some, self.backbone.see([pixels[n] for n in some]), strict=True))
        pages = [[features[unit.page] for unit in window.units] for window in windows]
        return list(map(self._with_places, windows, pages, self.backbone.embed_windows(pages)))

    def _with_places(
        self, window: Window[Unit], pages: Sequence[PageGrid], vectors: torch.Tensor
    ) -> EncodedWindow:
        boxes = list(map(self.backbone.boxes, pages))
        on_cpu = vectors.to("cpu", non_blocking=self._cuda).numpy()
        patches = Patches(on_cpu, np.concatenate(boxes), np.full(len(vectors), -1, np.int32))
        return EncodedWindow(window, patches, [len(own) for own in boxes])


@dataclass(frozen=True)
class _Batch:
    """Windows, and the pixels of those of their pages that no earlier batch had."""

    windows: list[Window[Unit]]
    pixels: dict[int, PageGrid]


def _page_numbers(windows: Sequence[Window[Unit]]) -> list[int]:
    return sorted({unit.page for window in windows for unit in window.units})
