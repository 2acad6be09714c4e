"""Progress of a job that goes in steps: a bar on a terminal, or a line now and then in a log."""

import sys
import time
from collections.abc import Iterable

from app.cli.bars import duration, progress_bar
from app.cli.terminal import warn

LOG_SECONDS = 60


def with_progress(
    stages: Iterable[tuple[int, str]], done: int, total: int, noun: str, shown: bool = True
) -> None:
    """Run through `stages`, each the number now done and a remark."""
    started = logged = time.monotonic()
    with progress_bar(shown) as show:
        show(done, total, "")
        for count, remark in stages:
            now = time.monotonic()
            line = f"{noun} {count:,} of {total:,}, {remark}"
            if count > done:
                line += f", {duration((now - started) * (total - count) / (count - done))} left"
            show(count, total, line)
            if shown and not sys.stderr.isatty() and now - logged >= LOG_SECONDS:
                warn(line)
                logged = now
