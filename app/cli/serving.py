"""Commands that keep running: the app for people, and MCP for assistants."""

import sys
from contextlib import closing
from typing import Annotated

from typer import Option

from app.cli import options
from app.cli.terminal import warn
from core.settings import Settings


def serve(
    port: Annotated[int | None, Option(metavar="N", help="The port to listen on.")] = None,
    host: Annotated[
        str | None, Option(metavar="H", help="Beyond this machine, needs $CMDR_PASSWORD.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False,
    url: options.EndpointUrl = None,
    model: options.EndpointModel = None,
) -> None:
    """Run the app and its HTTP API, or open the app if it is running."""
    from app.server import run

    settings = Settings.load(host=host, port=port, endpoint=url, endpoint_model=model)
    run.serve(settings, open_browser=not no_browser)


def mcp() -> None:
    """Let an assistant list, search and read the library, over MCP.

    The assistant starts this command itself, and talks to it on standard input and output.
    """
    from app.assistant import create_server
    from app.source import Sources

    if sys.stdin.isatty():
        warn("Waiting for an MCP client. Put this command in your assistant's settings.")
    with closing(Sources(Settings.load())) as sources:
        create_server(sources).run()
