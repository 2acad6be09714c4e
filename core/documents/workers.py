"""Worker processes for PyMuPDF, which is not thread-safe and which a bad page can hang or kill."""

import itertools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from core.errors import CmdrError
from core.priority import READING, lower_priority

# OCR of the largest page takes about a third of this, so only a bomb gets here.
MAX_MEMORY = 4 << 30
WATCH_SECONDS = 0.2

Task = str | Callable[..., Any]
"""A function, or the name of one in `core.documents.tasks`, which only a worker imports."""


class WorkerFailure(CmdrError):
    """A task hung, crashed or raised. The message is a clause, such as "it took over 60 s"."""


class Worker:
    """One process that runs tasks, one at a time.

    It is a plain subprocess because multiprocessing would import the caller's main module again.
    """

    def __init__(self, background: bool) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "core.documents.worker_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                **os.environ,
                "PYTHONPATH": str(Path(__file__).parents[2]),
                "ORT_DISABLE_TELEMETRY": "1",
                "OPENBLAS_NUM_THREADS": "1",
            },
            # Ctrl+C is for the parent: a worker that died of it would get a sound page blamed.
            # Not a session of its own, which Linux gives an equal share whatever its priority.
            process_group=0,
        )
        if background:
            lower_priority(READING, self._process.pid)
        self._cause = "the reader crashed"
        self._family: list[psutil.Process] = []

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, task: Task, arguments: tuple[Any, ...], seconds: float) -> Any:
        if not self._family:
            self._await_start()
        done = threading.Event()
        threading.Thread(target=self._watch, args=(done, seconds), daemon=True).start()
        try:
            result = self._exchange((task, arguments, seconds))
        finally:
            done.set()
        if isinstance(result, Exception):
            raise result
        return result

    def kill(self) -> None:
        self._process.kill()

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self.kill()
        self._process.wait()

    def _await_start(self) -> None:
        """A slow or failed start is no fault of the first page."""
        if failure := self._exchange(None):
            self.stop()
            raise CmdrError(f"The PDF reader could not start ({failure}). Install cmdr again.")
        # On Windows a virtual environment's python.exe is a launcher with the real one as child.
        # Looking for it means listing every process on the machine, so that is done once.
        process = psutil.Process(self._process.pid)
        self._family = [process, *process.children()]

    def _exchange(self, request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            if request:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            return WorkerFailure(self._cause)

    def _watch(self, done: threading.Event, seconds: float) -> None:
        # Counting ticks, where a clock would also count the hours that a laptop slept.
        ticks = itertools.count(1)
        while not done.wait(WATCH_SECONDS):
            if next(ticks) * WATCH_SECONDS > seconds:
                self._cause = f"it took over {seconds:g} s"
            elif self._memory() > MAX_MEMORY:
                self._cause = f"it needed over {MAX_MEMORY / 2**30:g} GB of memory"
            else:
                continue
            self.kill()
            return

    def _memory(self) -> int:
        try:
            return sum(process.memory_info().rss for process in self._family)
        except psutil.Error:
            return 0


class Pool:
    """Up to `size` workers, each started when first needed and replaced when it dies."""

    def __init__(self, size: int, background: bool = False) -> None:
        self.size, self._background = size, background
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="reader")
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def submit(self, task: Task, *arguments: Any, seconds: float) -> Future[Any]:
        with self._lock:
            self._check_open()
            return self._threads.submit(self._run, task, arguments, seconds)

    def fill(self) -> None:
        """Start every worker now, without waiting for any."""
        with self._lock:
            self._check_open()
            self._idle += [
                Worker(self._background)
                for _ in range(self.size - len(self._idle) - len(self._busy))
            ]

    def release(self) -> None:
        """Stop the idle workers, and so give back their memory."""
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.stop()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
        self._threads.shutdown()
        self.release()

    def _run(self, task: Task, arguments: tuple[Any, ...], seconds: float) -> Any:
        with self._lock:
            self._check_open()
            while self._idle and not self._idle[-1].alive:
                self._idle.pop().stop()
            worker = self._idle.pop() if self._idle else Worker(self._background)
            self._busy.add(worker)
        try:
            return worker.call(task, arguments, seconds)
        except CmdrError:
            self._check_open()  # Closing kills workers, which is no fault of the page.
            raise
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)

    def _check_open(self) -> None:
        if self._closed:
            raise CmdrError("Reading stopped because the library was closed.")
