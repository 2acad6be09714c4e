"""The `cmdr` program. Each command imports what is heavy only when it runs."""

import io
import sys
from typing import Annotated

from typer import Context, Option, Typer

from app.cli import documents, maintenance
from app.cli.add import add
from app.cli.ask import ask
from app.cli.evaluate import evaluate
from app.cli.search import search
from app.cli.terminal import warn
from core.errors import CmdrError
from core.settings import Settings

app = Typer(
    name="cmdr",
    rich_markup_mode=None,
    # Its tracebacks can show local variables, which hold passwords and pages.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback(invoke_without_command=True)
def default(context: Context) -> None:
    """Ask questions of long PDFs, and see why each page was chosen.

    With no command, opens the app in your browser. The library is the folder $CMDR_LIBRARY,
    or else one in your user data folder.
    """
    if context.invoked_subcommand is None:
        serve()


@app.command()
def serve(
    port: Annotated[int | None, Option(metavar="N", help="The port to listen on.")] = None,
    host: Annotated[
        str | None, Option(metavar="H", help="Beyond this machine, needs $CMDR_PASSWORD.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False,
) -> None:
    """Run the app, and index in the background."""
    from app.server import run

    run.serve(Settings.load(host=host, port=port), open_browser=not no_browser)


# A question may be the name of an option, such as "--no-pack".
_asking = app.command(context_settings={"ignore_unknown_options": True})

app.command()(add)
_asking(search)
_asking(ask)
app.command("list")(documents.list_documents)
app.command()(documents.remove)
app.command()(documents.rename)
app.command()(documents.collect)
app.command()(documents.cancel)
app.command()(documents.retry)
app.command()(maintenance.reindex)
app.command()(maintenance.doctor)
app.command("eval")(evaluate)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        # On Windows, a question's "*" and "$name" would otherwise be expanded as by a shell.
        app(prog_name="cmdr", windows_expand_args=sys.argv[1:2] == ["add"])
    except CmdrError as error:
        warn(str(error))
        sys.exit(1)
