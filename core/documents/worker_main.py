"""A worker's loop. It ends when its input does, so it cannot outlive a parent that was killed."""

import faulthandler
import gc
import os
import pickle
import signal
from typing import Any

from core.documents.workers import Task, WorkerFailure
from core.errors import CmdrError

# The parent enforces time limits. This margin only matters once the parent is gone.
ORPHAN_MARGIN = 1.5
# About a page's words and boxes. At Python's 700, looking for garbage takes 7% of the reading.
YOUNG_OBJECTS = 20_000


def perform(task: Task, arguments: tuple[Any, ...]) -> Any:
    """The task's result, or the exception for the parent to raise."""
    try:
        from core.documents import tasks

        return (task if callable(task) else getattr(tasks, task))(*arguments)
    except (CmdrError, OSError) as error:
        return error
    except ImportError as error:
        return CmdrError(f"A library that reads PDFs is broken or missing: {error}.")
    except Exception as error:  # noqa: BLE001 - the cause goes to the parent, which shows it
        return WorkerFailure(f"{type(error).__name__}: {ascii(str(error))[1:-1][:200]}")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print, and that must not reach the replies.
    requests = os.fdopen(0, "rb")
    result = perform("start", ())
    gc.set_threshold(YOUNG_OBJECTS)
    while True:
        pickle.dump(result, replies)
        replies.flush()
        if not requests.peek(1):
            return
        task, arguments, seconds = pickle.load(requests)
        # Unlike a Python thread, this timer fires while MuPDF holds the interpreter lock.
        faulthandler.dump_traceback_later(seconds * ORPHAN_MARGIN, exit=True)
        result = perform(task, arguments)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
