"""Who runs this process's jobs: a server's runner, another process, or whoever waits for them."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from core.documents.readers import Readers
from core.errors import CmdrError
from core.indexing import leases, names
from core.indexing.processes import live_workers
from core.indexing.rounds import Cluster
from core.indexing.runner import Runner
from core.indexing.status import DocumentStatus, statuses
from core.indexing.store import Store

_POLL_SECONDS = 0.1
# Watching thousands of documents takes no more than this share of the time.
_POLL_SHARE = 0.05

OnProgress = Callable[[list[DocumentStatus]], None]


class Jobs:
    """With a `cluster`, a waiter has it do the work, whoever else is there.

    Attributes:
        changed: set whenever this process has worked on a job.
    """

    def __init__(self, store: Store, readers: Readers) -> None:
        self.changed = threading.Event()
        self.cluster: Cluster | None = None
        self._store, self._readers = store, readers
        self._runner: Runner | None = None
        self._users = 0
        self._lock = threading.Lock()

    @property
    def error(self) -> str | None:
        runner = self._runner
        return runner.error if runner else None

    def wake(self) -> None:
        """A job has been queued."""
        if runner := self._runner:
            runner.wake()

    def attended(self) -> bool:
        """Whether any process, this one included, is running the library's jobs."""
        with self._store.snapshot() as connection:
            return self._runner is not None or bool(live_workers(connection))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Jobs run in the background for as long as anyone is inside."""
        with self._lock:
            self._runner = self._runner or Runner(
                self._store, self._readers, self.cluster, self.changed.set
            )
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users and self._runner:
                    self._runner.stop()
                    self._runner = None

    def wait(
        self, docs: Sequence[str], on_progress: OnProgress | None
    ) -> tuple[list[DocumentStatus], bool]:
        """The documents once settled, less any removed, and whether the waiter did the work."""
        with self._store.read() as session:
            keys = [document.key for document in names.find_all(session, docs)]
            found = statuses(session.connection(), keys)
        if unsettled := [status.key for status in found if not status.settled]:
            with self._store.write() as session:
                leases.hurry(session, unsettled)
        worked = False
        with ExitStack() as stack:
            while True:
                started = time.thread_time()
                with self._store.snapshot() as connection:
                    found = statuses(connection, keys or None)
                if on_progress:
                    on_progress(found)
                if all(status.settled for status in found):
                    return found, worked
                if error := self.error:
                    raise CmdrError(error)
                if not worked and (self.cluster or not self.attended()):
                    stack.enter_context(self.running())
                    worked = True
                time.sleep(max(_POLL_SECONDS, (time.thread_time() - started) / _POLL_SHARE))
