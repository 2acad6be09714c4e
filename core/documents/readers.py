"""The way in to PDFs for the rest of the program. Importing it loads no PyMuPDF."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from core.documents.intake import DocumentInfo, identify
from core.documents.page import Box, Page, PageReading
from core.documents.workers import Pool, WorkerFailure
from core.errors import CmdrError

__all__ = ["PageReading", "Readers"]

# Each task opens the file afresh, which keeps memory flat; batches spread the cost of that.
TEXT_BATCH = 32
IMAGE_BATCH = 4
# Batches of text ahead for each worker, which keep it busy while earlier ones are being stored.
TEXT_LEAD = 2
# A worker that has loaded the OCR models holds several hundred megabytes.
MAX_BULK_WORKERS = 4
VIEWER_WORKERS = 2
PAGE_SECONDS = 30.0
# OCR of a dense poster, or decrypting a gigabyte, may take this many times a page's limit.
SLOW_TASK = 6

Result = TypeVar("Result")


class Readers:
    """Thread-safe owner of the workers. A page that outlasts `page_seconds` is given up."""

    def __init__(self, page_seconds: float = PAGE_SECONDS, cores: int | None = None) -> None:
        self._seconds = page_seconds
        self._bulk = Pool(min(cores or os.cpu_count() or 1, MAX_BULK_WORKERS), background=True)
        self._viewer = Pool(VIEWER_WORKERS)

    def prepare(self, source: Path, target: Path, password: str | None = None) -> DocumentInfo:
        """Write `source` as a plain PDF at `target`, or refuse it by cause and write nothing."""
        arguments = (source.absolute(), identify(source), target.absolute(), password)
        job = self._bulk.submit("prepare", *arguments, seconds=self._seconds * SLOW_TASK)
        try:
            return job.result()
        except WorkerFailure as failure:
            raise CmdrError(
                f"The file is damaged and could not be opened ({failure}). Get a fresh copy."
            ) from None
        finally:
            if job.exception():
                target.unlink(missing_ok=True)

    def pages(self, path: Path, numbers: Sequence[int]) -> Iterator[PageReading]:
        """The text layer of each page. One that cannot be read is empty and has a `problem`."""
        # Batches of one size, as many for each worker, so that all end together.
        rounds = math.ceil(len(numbers) / (TEXT_BATCH * self._bulk.size))
        size = math.ceil(len(numbers) / (rounds * self._bulk.size)) if rounds > 1 else TEXT_BATCH
        for number, result in self._each(
            "read", path, numbers, size, self._seconds, lead=TEXT_LEAD
        ):
            if isinstance(result, WorkerFailure):
                problem = f"The page could not be read: {result}."
                result = PageReading(_unreadable_page(number, problem), needs_ocr=False)
            yield result

    def recognise(self, path: Path, numbers: Sequence[int]) -> Iterator[Page]:
        """Each page with OCR merged in. Where OCR fails, the text layer and a `problem`."""
        for number, result in self._each("recognise", path, numbers, 1, self._seconds * SLOW_TASK):
            if isinstance(result, WorkerFailure):
                (reading,) = self.pages(path, [number])
                problem = f"The page's pictures could not be read: {result}."
                result = replace(reading.page, problem=reading.page.problem or problem)
            yield result

    def images(self, path: Path, numbers: Sequence[int], max_pixels: int) -> Iterator[Image.Image]:
        """Each page in RGB, of just under `max_pixels`. One that cannot be drawn is white."""
        for _, result in self._each("draw", path, numbers, IMAGE_BATCH, self._seconds, max_pixels):
            failed = isinstance(result, WorkerFailure)
            yield Image.new("RGB", (64, 64), "white") if failed else result

    def render(self, path: Path, number: int, width: int) -> bytes:
        """A JPEG of the page, `width` pixels wide unless that would be enormous."""
        return self._view(f"Page {number}", "render", path.absolute(), number, width)

    def highlighted(self, path: Path, marks: Mapping[int, Sequence[Box]]) -> bytes:
        """A PDF of the pages in `marks`, with a highlight annotation over their boxes."""
        return self._view("The pages", "highlight", path.absolute(), dict(marks))

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a module's function in a bulk worker. Its arguments and result are pickled."""
        return self._bulk.submit(function, *arguments, seconds=self._seconds * SLOW_TASK).result()

    def warm(self) -> None:
        """Start the bulk workers now, so that a new file does not wait for them."""
        self._bulk.fill()

    def rest(self) -> None:
        """Give back the memory of idle bulk workers. They start again when needed."""
        self._bulk.release()

    def close(self) -> None:
        self._bulk.close()
        self._viewer.close()

    def _view(self, subject: str, task: str, *arguments: Any) -> bytes:
        try:
            return self._viewer.submit(task, *arguments, seconds=self._seconds).result()
        except WorkerFailure as failure:
            raise CmdrError(f"{subject} could not be drawn: {failure}.") from None

    def _each(
        self,
        task: str,
        path: Path,
        numbers: Sequence[int],
        size: int,
        seconds: float,
        *extra: Any,
        lead: int = 1,
    ) -> Iterator[tuple[int, Any]]:
        """Each page's result or WorkerFailure, in order, `lead` batches ahead for each worker."""
        ahead: deque[tuple[list[int], Future[Any]]] = deque()

        def start(batch: list[int]) -> tuple[list[int], Future[Any]]:
            return batch, self._bulk.submit(task, path.absolute(), batch, *extra, seconds=seconds)

        def finish() -> Iterator[tuple[int, Any]]:
            batch, job = ahead.popleft()
            error = job.exception()
            if not isinstance(error, WorkerFailure):
                yield from zip(batch, job.result(), strict=True)
            elif len(batch) == 1:
                yield batch[0], error
            else:
                ahead.extendleft(reversed([start([number]) for number in batch]))

        try:
            for first in range(0, len(numbers), size):
                ahead.append(start([int(number) for number in numbers[first : first + size]]))
                while len(ahead) > lead * self._bulk.size:
                    yield from finish()
            while ahead:
                yield from finish()
        finally:
            # The caller may delete the file next, and Windows refuses while it is open.
            wait([job for _, job in ahead if not job.cancel()])


def _unreadable_page(number: int, problem: str) -> Page:
    """A wordless A4 page that holds the place of one that could not be read."""
    spans, boxes = np.empty((0, 2), np.int32), np.empty((0, 4), np.float32)
    return Page(number, str(number), 595.0, 842.0, "", spans, boxes, problem=problem)
