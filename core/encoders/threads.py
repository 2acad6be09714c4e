"""Spreading work over threads, with right of way for the work that someone waits for."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from core.encoders.hardware import cpu_threads
from core.priority import ENCODING, lower_priority

Item = TypeVar("Item")
Result = TypeVar("Result")

# Items of uneven cost would leave threads idle if each had only one waiting.
AHEAD_PER_THREAD = 4
# Other work stands aside for this long at most, so that a stream of searches cannot stop it.
PATIENCE_SECONDS = 2.0


class RightOfWay:
    """Lets searches have the cores. The system would share them out evenly with indexing."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._holders: list[int] = []
        self._since = 0.0

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self._changed:
            if not self._holders:
                self._since = time.monotonic()
            self._holders.append(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._holders.remove(threading.get_ident())
                self._changed.notify_all()

    def give(self, owner: int) -> None:
        """Hold up work for the thread `owner` while others have right of way."""
        with self._changed:
            if self._holders and owner not in self._holders:
                patience = self._since + PATIENCE_SECONDS - time.monotonic()
                self._changed.wait_for(lambda: not self._holders, patience)


right_of_way = RightOfWay()


def map_ahead(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    background: bool = False,
) -> Iterator[Result]:
    """`map` on threads, in order. Unlike `Executor.map`, it reads only a few items ahead."""
    start = partial(lower_priority, ENCODING) if background else None
    executor = ThreadPoolExecutor(threads, thread_name_prefix="encoder", initializer=start)
    pending: deque[Future[Result]] = deque()
    owner = threading.get_ident()

    def in_turn(item: Item) -> Result:
        right_of_way.give(owner)
        return function(item)

    try:
        for item in items:
            pending.append(executor.submit(in_turn, item))
            while pending and (pending[0].done() or len(pending) >= threads * AHEAD_PER_THREAD):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def share_out(work: Callable[[slice], None], costs: NDArray[np.integer], block: int) -> None:
    """Call `work` on every core, with runs of items whose `costs` come to about `block`."""
    if costs.sum() <= block:
        work(slice(0, len(costs)))
        return
    totals = np.cumsum(costs)
    cuts = np.searchsorted(totals, np.arange(block, totals[-1], block)).tolist()
    list(_cores().map(work, (slice(*ends) for ends in pairwise([0, *cuts, len(costs)]))))


@cache
def _cores() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cpu_threads(), thread_name_prefix="scan")
