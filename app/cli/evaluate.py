"""`cmdr eval`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from app.cli import options
from app.cli.access import open_library
from app.cli.question_sets import DocsFolder, explaining_files, index_scratch, read_set
from app.cli.terminal import counted, say, say_json, say_table, warn
from core.errors import CmdrError
from core.settings import MAX_HITS

if TYPE_CHECKING:
    from core.evaluation.methods import Method
    from core.evaluation.metrics import Estimate
    from core.evaluation.report import Report

_PICTURES = (".png", ".svg", ".pdf")


def evaluate(
    source: Annotated[
        Path,
        Argument(
            metavar="QUESTIONS",
            help="A CSV or JSON Lines file with query, doc and pages; cmdr-bench; or its folder.",
        ),
    ],
    docs: DocsFolder = None,
    names: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            metavar="NAME",
            help="May be repeated: bm25, mean, alone, padded, joint, paper, no-context, context, "
            "joint-no-context, joint-context, pool-N, or all.  "
            "[default: bm25, alone, padded, context]",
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
        stack.enter_context(explaining_files())
        work = work or Path(stack.enter_context(TemporaryDirectory(prefix="cmdr-eval-")))
        work.mkdir(mode=0o700, parents=True, exist_ok=True)
        questions, docs = read_set(source, docs, work)
        if docs:
            workbench, base = Workbench(questions, docs, work, index_scratch), choices.over(None)
        else:
            library = stack.enter_context(open_library())
            workbench = Workbench(questions, library, work, index_scratch)
            base = library.recipe(choices if encoder or adapter else None)
        report = compare(workbench, methods, base, k, all_docs, _announce)
        if as_json:
            say_json(asdict(report))
        else:
            _show(report)
        if plot:
            from core.evaluation.plot import save_plot

            save_plot(report, plot)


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
