"""What `eval`, `train` and `synth` share: labelled questions, and their documents."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from app.cli.progress import wait_with_bar
from app.cli.terminal import counted, warn
from core.errors import CmdrError

if TYPE_CHECKING:
    from core.evaluation.questions import Question
    from core.library import DocumentStatus, Library

DocsFolder = Annotated[
    Path | None,
    Option("--docs", metavar="DIR", help="The documents, if they are not in the library."),
]


def read_set(source: Path, docs: Path | None, work: Path) -> tuple[list["Question"], Path | None]:
    """The questions, and the folder of their documents unless that is the library."""
    from core.evaluation.bench import HUB_NAMES, download_bench, read_bench
    from core.evaluation.questions import read_questions

    name = HUB_NAMES.get(str(source).lower())
    if source.is_dir():
        warn(f"Reading the set in {source}.")
        return read_bench(source, work)
    if name:
        warn(f"Reading {name}.")
        return read_bench(download_bench(name), work)
    return read_questions(source), docs


def index_scratch(library: "Library", docs: Sequence[str]) -> list["DocumentStatus"]:
    wanted = set(docs)
    if pages := sum(d.pages for d in library.documents() if d.key in wanted and not d.settled):
        warn(f"Indexing {counted(pages, 'page')} into {library.settings.folder}.")
    return wait_with_bar(library, docs)


@contextmanager
def explaining_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = error.filename or "the scratch folder"
        raise CmdrError(f"Cannot use {place} ({error.strerror}): choose another.") from error
