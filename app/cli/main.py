"""The `cmdr` program. Each command imports what is heavy only when it runs."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option, Typer
from typer.core import TyperCommand

from app.cli import documents, maintenance, serving
from app.cli.add import add
from app.cli.ask import ask
from app.cli.evaluate import evaluate
from app.cli.search import search
from app.cli.shortcut import shortcut
from app.cli.synth import synth
from app.cli.terminal import say, warn
from app.cli.train import train
from core.errors import CmdrError

# At Python's 700, looking for garbage takes a quarter of the time of imports.
YOUNG_OBJECTS = 20_000


def _examples(*lines: str) -> str:
    """\\b keeps the lines from being run together."""
    return "\b\nExamples:\n" + "\n".join(f"  cmdr {line}" for line in lines)


app = Typer(
    name="cmdr",
    epilog=_examples("add manual.pdf", 'ask "What torque for the gland nut?"', "search --help"),
    rich_markup_mode=None,
    # Its tracebacks can show local variables, which hold passwords and pages.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _choose_library(folder: Path | None) -> None:
    """Through the environment, where every command and the processes that it starts look."""
    if folder:
        os.environ["CMDR_LIBRARY"] = str(folder)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"cmdr {version('cmdr')}")
        raise Exit


@app.callback(invoke_without_command=True)
def default(
    context: Context,
    library: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The library: by default $CMDR_LIBRARY, or one in your user data folder.",
            callback=_choose_library,
            expose_value=False,
        ),
    ] = None,
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Ask questions of long PDFs, and see why each page was chosen.

    With no command, opens the app in your browser.
    """
    if context.invoked_subcommand is None:
        serving.serve()


class _Command(TyperCommand):
    """Takes `--library` after its name as well as before."""

    def get_params(self, ctx: Any) -> list[Any]:
        shared = [each for each in ctx.find_root().command.params if each.name == "library"]
        return [*super().get_params(ctx), *shared]


def _register(function: Callable[..., None], *examples: str) -> None:
    """The examples begin with the command's name."""
    app.command(
        examples[0].split()[0],
        cls=_Command,
        epilog=_examples(*examples),
        # A question may be the name of an option, such as "--no-pack".
        context_settings={"ignore_unknown_options": function in (search, ask)},
    )(function)


_register(serving.serve, "serve", "serve --port 8000 --no-browser")
_register(add, "add pump.pdf", "add manuals/ --collection plant", "add pump.pdf --replace")
_register(
    search,
    'search "torque for the gland nut" --doc pump.pdf -k 3',
    "search E-204 --save pictures/",
    "search --batch questions.jsonl --json",
)
_register(
    ask,
    'ask "What does E-204 mean?"',
    'ask "Why flush the pump?" --endpoint http://localhost:11434/v1 --endpoint-model qwen3',
)
_register(documents.list_documents, "list", "list --json")
_register(documents.remove, "remove pump.pdf")
_register(documents.rename, 'rename scan0042.pdf "Pump manual"')
_register(documents.collect, "collect pump.pdf plant spares", "collect pump.pdf")
_register(documents.cancel, "cancel pump.pdf")
_register(documents.retry, "retry", "retry pump.pdf")
_register(maintenance.reindex, "reindex --pool 5", "reindex --adapter my-adapter/")
_register(maintenance.doctor, "doctor")
_register(evaluate, "eval questions.csv", "eval questions.csv -m all --plot scores.png")
_register(synth, "synth questions.jsonl", "synth questions.jsonl --docs manuals/ --structural")
_register(
    train,
    "train questions.jsonl --out my-adapter/",
    "train cmdr-synth --encoder visual --out adapter/ --estimate",
)
_register(serving.mcp, "mcp", "mcp --library ~/manuals")
_register(shortcut, "shortcut", "shortcut --library ~/manuals --to ~/bin")


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # A last search for garbage would take up to a second.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        # On Windows, a question's "*" and "$name" would otherwise be expanded as by a shell.
        app(prog_name="cmdr", windows_expand_args="add" in sys.argv[1:4])
    except CmdrError as error:
        warn(str(error))
        sys.exit(1)
