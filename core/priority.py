"""Keeps indexing behind searches where the system shares out the cores."""

import os
import sys

# A quarter of a core that something else wants. Lower, and a busy machine would time pages out.
NICENESS = 5


def lower_priority(pid: int = 0) -> None:
    """Of a process that has just been started, or of this thread.

    Only on Linux, where a thread has a priority of its own. Elsewhere the readers alone could be
    lowered, and encoding would then keep them waiting.
    """
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, pid) + NICENESS)
