"""Waiting for documents to be indexed, and saying how it went."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from app.cli.bars import duration, progress_bar
from app.cli.terminal import counted, one_line, say, warn

if TYPE_CHECKING:
    from core.library import DocumentStatus, Library

# More unreadable pages than this are counted, not listed.
_LISTED_PROBLEMS = 5


def warn_of_pace(library: "Library", documents: Sequence["DocumentStatus"]) -> None:
    """Page images are slow without a GPU: say how slow before anyone waits."""
    from core.encoders.loading import pace_notice

    pages = sum(each.pages for each in documents if each.status != "ready")
    if pages and (notice := pace_notice(library.upcoming_recipe() or library.recipe(), pages)):
        warn(notice)


def wait_with_bar(library: "Library", docs: Sequence[str] = ()) -> list["DocumentStatus"]:
    """`Library.wait`, with a progress bar on standard error if that is a terminal."""
    with progress_bar() as bar:

        def show(documents: list["DocumentStatus"]) -> None:
            done = sum(each.pages * each.progress for each in documents)
            bar(done, sum(each.pages for each in documents), _stage(documents))

        return library.wait(docs, show)


def finish(library: "Library", docs: Sequence[str] = ()) -> bool:
    """Wait, and tell the outcome for each document. True if all are ready."""
    try:
        documents = wait_with_bar(library, docs)
    except KeyboardInterrupt:
        warn("Stopped. Nothing is lost: `cmdr retry` or `cmdr serve` goes on from here.")
        raise
    for each in documents:
        if each.status == "ready":
            say(f"{one_line(each.doc)}: ready, {counted(each.pages, 'page')}")
        else:
            cause = each.error or "Indexing was cancelled."
            warn(f"{one_line(each.doc)}: {cause} `cmdr retry` goes on from where it stopped.")
        for problem in each.problems[:_LISTED_PROBLEMS]:
            warn(f"{one_line(each.doc)}, page {problem.page}: {problem.problem}")
        if more := each.problems[_LISTED_PROBLEMS:]:
            warn(f"{one_line(each.doc)}: {counted(len(more), 'more page')} could not be read.")
    if removed := max(0, len(set(docs)) - len(documents)):
        warn(f"{counted(removed, 'document')} went from the library before being indexed.")
    return not removed and all(each.status == "ready" for each in documents)


def _stage(documents: Sequence["DocumentStatus"]) -> str:
    busy = next((each for each in documents if each.status in ("reading", "indexing")), None)
    if busy is None:
        return "waiting"
    left = "" if busy.seconds_left is None else f", {duration(busy.seconds_left)} left"
    queued = sum(not each.settled for each in documents) - 1
    return f"{busy.status} {one_line(busy.doc)}{left}" + (f" ({queued} more)" if queued else "")
