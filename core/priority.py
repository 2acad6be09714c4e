"""Puts searches before reading, and reading before encoding, where the system shares out cores."""

import os
import sys

# Steps of `nice`. A reader gets a quarter of a core that something else wants; with less, pages
# would time out on a busy machine. Encoding gets half as much as a reader.
READING, ENCODING = 5, 8


def lower_priority(steps: int, pid: int = 0) -> None:
    """Of a process that has just been started, or of this thread.

    Only on Linux, where a thread has a priority of its own. Elsewhere the readers alone could be
    lowered, and encoding would then keep them waiting.
    """
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, pid) + steps)
