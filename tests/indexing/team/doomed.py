"""Ray's workers import this, so it needs nothing else."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FatalWindows:
    """An order's windows. The first worker to start on them is killed, once `due` exists."""

    windows: list
    due: Path
    killed: Path

    def __iter__(self):
        yield self.windows[0]
        if not self.killed.exists():
            while not self.due.exists():
                time.sleep(0.02)
            self.killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        yield from self.windows[1:]
