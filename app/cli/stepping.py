"""Progress of a job that goes in steps: a bar on a terminal, or a line now and then in a log."""

import sys
import time
from collections.abc import Iterable

from app.cli.terminal import warn

LOG_SECONDS = 60


def with_progress(
    stages: Iterable[tuple[int, str]], done: int, total: int, noun: str, shown: bool = True
) -> None:
    """Run through `stages`, each the number now done and a remark."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    on_terminal = sys.stderr.isatty()
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    started = logged = time.monotonic()
    hidden = not (shown and on_terminal)
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task("", completed=done, total=total)
        for count, remark in stages:
            now = time.monotonic()
            line = f"{noun} {count:,} of {total:,}, {remark}"
            if count > done:
                line += f", {duration((now - started) * (total - count) / (count - done))} left"
            bar.update(task, completed=count, description=line)
            if shown and not on_terminal and now - logged >= LOG_SECONDS:
                warn(line)
                logged = now


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
