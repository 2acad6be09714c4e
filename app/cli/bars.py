"""What shows on standard error while something lasts, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext


def activity(text: str) -> AbstractContextManager[object]:
    """A line that shows in a terminal for as long as something lasts."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # A model's download draws a bar of its own meanwhile.
    console = Console(stderr=True)
    return Live(
        Text(text), console=console, auto_refresh=False, transient=True, redirect_stderr=False
    )


@contextmanager
def progress_bar(shown: bool = True) -> Iterator[Callable[[float, float, str], None]]:
    """Gives a function of how much is done, out of how much, and the words beside the bar."""
    if not (shown and sys.stderr.isatty()):
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, of, words: bar.update(task, completed=done, total=of, description=words)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
