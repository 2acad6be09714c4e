"""The threads that run a library's jobs."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from uuid import uuid4

from core.documents.readers import Readers
from core.errors import CmdrError
from core.indexing import leases
from core.indexing.failures import cause_of
from core.indexing.processes import HEARTBEAT_SECONDS
from core.indexing.rounds import Cluster, Rounds
from core.indexing.stages import Task
from core.indexing.store import Store
from storage.states import Stage

# Side by side, so that a new document is read while a long one is being encoded.
_LANES = ((Stage.READ, Stage.OCR), (Stage.ENCODE,))
# How soon a job that another process queued is noticed.
_POLL_SECONDS = 0.2
# How soon this machine deletes its copies of what another has removed.
_TIDY_SECONDS = 1
# Idle reader processes give back their memory after this long.
_REST_SECONDS = 60
# A job stops at its next checkpoint. One that cannot, as in a download, is not waited for.
_STOP_SECONDS = 15


class Runner:
    """One worker, from its making until `stop`.

    Attributes:
        error: why the catalog itself could not be written to, while that lasts.
    """

    def __init__(
        self, store: Store, readers: Readers, cluster: Cluster | None, on_work: Callable[[], None]
    ) -> None:
        """`on_work` is called whenever a job has ended or given way."""
        self.error: str | None = None
        self._store, self._readers, self._on_work = store, readers, on_work
        self._id = (leases.BULK if cluster else "") + uuid4().hex
        self._stopping = threading.Event()
        self._last_busy: float | None = None
        steps: list[Callable[[], float]]
        if cluster:
            rounds = Rounds(cluster, store, readers, self._id, self._stopping)
            steps = [partial(self._run_next, [Stage.READ]), partial(self._run_round, rounds)]
        else:
            steps = [partial(self._run_next, stages) for stages in _LANES]
        self._bells = {step: threading.Event() for step in steps}
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], name="cmdr-jobs", daemon=True)
            for step in [self._beat, self._tidy, *steps]
        ]
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        """Look for jobs now, and not at the next poll."""
        for bell in self._bells.values():
            bell.set()

    def stop(self) -> None:
        """Unfinished jobs go back to the queue."""
        self._stopping.set()
        self.wake()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        # On a full disk the leases are left to end with the process.
        with suppress(CmdrError), self._store.write() as session:
            leases.leave(session, self._id)

    def _repeat(self, step: Callable[[], float]) -> None:
        """`step` gives the seconds to wait before the next."""
        bell = self._bells.get(step)
        while not self._stopping.is_set():
            try:
                pause = step()
            except Exception as error:  # noqa: BLE001 - a dead thread would leave waiters waiting.
                self.error, pause = cause_of(error), HEARTBEAT_SECONDS
            if (bell or self._stopping).wait(pause) and bell:
                bell.clear()

    def _beat(self) -> float:
        with self._store.write() as session:
            leases.beat(session, self._id)
        self.error = None
        if self._last_busy and time.monotonic() - self._last_busy > _REST_SECONDS:
            self._last_busy = None
            self._readers.rest()
        return HEARTBEAT_SECONDS

    def _tidy(self) -> float:
        self._store.tidy_if_needed()
        return _TIDY_SECONDS

    def _run_next(self, stages: Sequence[Stage]) -> float:
        lease = leases.claim(self._store, self._id, stages)
        if lease is None:
            return _POLL_SECONDS

        def must_yield() -> bool:
            with self._store.read() as session:
                urgent = leases.next_job(session, self._id, stages)
            return self._stopping.is_set() or urgent is None or urgent.id != lease.job.id

        with lease.attempt(self._stopping.is_set):
            Task(lease, self._readers, must_yield).run()
        return self._after_work()

    def _run_round(self, rounds: Rounds) -> float:
        return self._after_work() if rounds.run() else _POLL_SECONDS

    def _after_work(self) -> float:
        self._last_busy = time.monotonic()
        self.wake()  # The other lane's job may have been waiting for this one.
        self._on_work()
        self._store.tidy_if_needed()
        return 0
