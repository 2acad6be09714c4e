"""`cmdr eval`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from app.cli import options
from app.cli.access import open_library
from app.cli.progress import wait_with_bar
from app.cli.terminal import counted, say, say_json, say_table, warn
from core.errors import CmdrError
from core.settings import MAX_HITS

if TYPE_CHECKING:
    from core.evaluation.methods import Method
    from core.evaluation.metrics import Estimate
    from core.evaluation.questions import Question
    from core.evaluation.report import Report
    from core.library import DocumentStatus, Library

BENCH = "cmdr-bench"
_PICTURES = (".png", ".svg", ".pdf")


def evaluate(
    source: Annotated[
        Path,
        Argument(
            metavar="QUESTIONS",
            help=f"A CSV or JSON Lines file with query, doc and pages; {BENCH}; or its folder.",
        ),
    ],
    docs: Annotated[
        Path | None, Option(metavar="DIR", help="The documents, if they are not in the library.")
    ] = None,
    names: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            metavar="NAME",
            help="May be repeated: bm25, mean, alone, padded, joint, paper, no-context, context, "
            "joint-context, pool-N, or all.  [default: bm25, alone, padded, context]",
        ),
    ] = None,
    preset: options.Preset = None,
    k: Annotated[int, Option("-k", metavar="N", min=1, max=MAX_HITS, help="The cut-off.")] = 5,
    all_docs: Annotated[
        bool, Option("--all-docs", help="Search all the documents, not just the question's own.")
    ] = False,
    encoder: options.Encoder = None,
    adapter: options.Adapter = None,
    work: Annotated[
        Path | None, Option(metavar="DIR", help="Keep scratch indexes here, and resume from them.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw a PNG, SVG or PDF.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure ways of searching on labelled questions. The library is left as it is."""
    from core.evaluation.comparing import compare
    from core.evaluation.methods import choose_methods
    from core.evaluation.workbench import Workbench
    from core.library import Choices

    methods = choose_methods([*(names or ()), *([preset] if preset else ())])
    if plot and not (plot.suffix.lower() in _PICTURES and plot.parent.is_dir()):
        raise CmdrError(f"--plot needs a .png, .svg or .pdf in a folder that exists, not {plot}.")
    choices = Choices(encoder=encoder, adapter=adapter)
    with ExitStack() as stack:
        stack.enter_context(_explaining())
        work = work or Path(stack.enter_context(TemporaryDirectory(prefix="cmdr-eval-")))
        work.mkdir(mode=0o700, parents=True, exist_ok=True)
        questions, docs = _read(source, docs, work)
        if docs:
            workbench, base = Workbench(questions, docs, work, _index), choices.over(None)
        else:
            library = stack.enter_context(open_library())
            workbench = Workbench(questions, library, work, _index)
            base = library.recipe(choices if encoder or adapter else None)
        report = compare(workbench, methods, base, k, all_docs, _announce)
        if as_json:
            say_json(asdict(report))
        else:
            _show(report)
        if plot:
            from core.evaluation.plot import save_plot

            save_plot(report, plot)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = error.filename or "the scratch folder"
        raise CmdrError(f"Cannot use {place} ({error.strerror}): choose another.") from error


def _read(source: Path, docs: Path | None, work: Path) -> tuple[list["Question"], Path | None]:
    """The questions, and the folder of their documents unless that is the library."""
    if source.is_dir() or str(source).lower() == BENCH:
        from core.evaluation.bench import download_bench, read_bench

        warn("Reading CMDR-Bench.")
        return read_bench(source if source.is_dir() else download_bench(), work)
    from core.evaluation.questions import read_questions

    return read_questions(source), docs


def _index(library: "Library", docs: Sequence[str]) -> list["DocumentStatus"]:
    wanted = set(docs)
    if pages := sum(d.pages for d in library.documents() if d.key in wanted and not d.settled):
        warn(f"Indexing {counted(pages, 'page')} into {library.settings.folder}.")
    return wait_with_bar(library, docs)


def _announce(methods: Sequence["Method"]) -> None:
    warn(f"Searching: {', '.join(method.name for method in methods)}.")


def _cell(score: "Estimate") -> str:
    return f"{score.mean:5.1f} [{score.low:.0f}, {score.high:.0f}]"


def _show(report: "Report") -> None:
    say(f"{counted(len(report.questions), 'question')}, {report.encoder}, 95% intervals\n")
    for metric in report.methods[0].scores:
        header = [f"{metric}@{report.k}", *(f"{g.name} ({g.questions})" for g in report.groups)]
        rows = ([each.name, *map(_cell, each.scores[metric].values())] for each in report.methods)
        say_table(header, rows)
        say()
    say_table(["method", "ranks by"], ([each.name, each.description] for each in report.methods))
