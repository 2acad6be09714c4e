"""Bulk indexing: many jobs are leased at once and cut into orders, which a cluster works on.

The cluster only computes. What it gives back is stored by this process, through the checkpoints
of a local job, so an order that is worked on twice is still written once.
"""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from core.documents.readers import Readers
from core.encoders.document import Part, divide, rest_of
from core.encoders.encoder import page_units
from core.encoders.loading import load_encoder
from core.encoders.recipe import Recipe
from core.errors import CmdrError
from core.indexing import leases
from core.indexing.stages import Task
from core.indexing.store import Store
from storage.states import Stage

# Each round starts its workers anew, and holds its orders in memory: about 50 KB a page of text.
ROUND_PAGES = 20_000
# Some seconds of work on a CPU: long enough to dwarf its sending, short enough to share out evenly.
ORDER_PAGES = {Stage.OCR: 8, Stage.ENCODE: 32}
# While documents are still being read, a round waits this long for more of them.
_GATHER_SECONDS = 20


@dataclass(frozen=True)
class OcrOrder:
    """`pdf` is a path on the machine that gives the order."""

    pdf: Path
    numbers: Sequence[int]


@dataclass(frozen=True)
class EncodingOrder:
    """Only an encoder that reads images is given the `pdf`."""

    pdf: Path | None
    recipe: Recipe
    part: Part


Order = OcrOrder | EncodingOrder
# Its pages, as `Page`s or `PageVectors`; or why there are none.
Outcome = list[Any] | CmdrError


class Cluster(Protocol):
    def work(self, orders: Sequence[Order]) -> Generator[Outcome, None, None]:
        """Exactly one outcome for each of these orders, which are of one kind, in their order."""


@dataclass(frozen=True)
class Rounds:
    cluster: Cluster
    store: Store
    readers: Readers
    worker: str
    stopping: threading.Event

    def run(self) -> bool:
        """A round of OCR and then one of encoding. False if there was nothing to do."""
        if not leases.available(self.store, self.worker, list(ORDER_PAGES)):
            return False
        deadline = time.monotonic() + _GATHER_SECONDS
        while leases.available(self.store, self.worker, [Stage.READ]):
            if self.stopping.wait(0.1) or time.monotonic() > deadline:
                break
        for stage in ORDER_PAGES:
            if not self.stopping.is_set():
                self._run(leases.claim_pages(self.store, self.worker, stage, ROUND_PAGES))
        return True

    def _run(self, taken: Sequence[leases.Lease]) -> None:
        stopping, plans = self.stopping.is_set, []
        for lease in taken:
            if stopping():
                return
            with lease.attempt(stopping):
                task = Task(lease, self.readers, must_yield=stopping)
                plans.append((task, _orders(task)))
        every = [order for _, orders in plans for order in orders]
        with closing(self.cluster.work(every)) as outcomes:
            for task, orders in plans:
                own = islice(outcomes, len(orders))
                with task.lease.attempt(stopping):
                    (task.keep_encoded if task.lease.recipe else task.keep_recognised)(_pages(own))
                if stopping():
                    return
                deque(own, maxlen=0)  # What is left of a job that failed or was cancelled.


def _orders(task: Task) -> list[Order]:
    size = ORDER_PAGES[task.lease.job.stage]
    if recipe := task.lease.recipe:
        visual = recipe.encoder == "visual"
        pdf, units = (task.pdf(), page_units) if visual else (None, load_encoder(recipe).units)
        parts = divide(rest_of(units, recipe, *task.resume_encoding()), size)
        return [EncodingOrder(pdf, recipe, part) for part in parts]
    pdf, numbers = task.pdf(), task.awaiting_ocr()
    return [OcrOrder(pdf, numbers[start : start + size]) for start in range(0, len(numbers), size)]


def _pages(outcomes: Iterator[Outcome]) -> Iterator[Any]:
    for outcome in outcomes:
        if isinstance(outcome, CmdrError):
            raise outcome
        yield from outcome
