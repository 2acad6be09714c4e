"""One question, or `--batch`: a question a line in, a result a line out."""

import json
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from app.cli.terminal import one_line, say, say_json, warn
from core.errors import CmdrError
from core.settings import Settings

if TYPE_CHECKING:
    from app.source import Source

Reply = Callable[["Source", str, tuple[str, ...]], None]
"""Prints the result for a question and the documents to search."""


def reply_to_each(
    question: str | None,
    batch: Path | None,
    docs: list[str] | None,
    collections: list[str] | None,
    as_json: bool,
    reply: Reply,
) -> None:
    """A bad line is named and gets `{"error", "hits": []}`, so that results stay in step."""
    from app.source import Sources, scope

    if (question is None) == (batch is None):
        raise CmdrError('Give either a question in quotes, such as "how do I…", or --batch FILE.')
    with closing(Sources(Settings.load())) as sources:
        source = sources.current()
        within = scope(source, docs, collections)
        if batch is None:
            return reply(source, question or "", within)
        failed = False
        for number, line in enumerate(_read(batch).split("\n"), 1):
            if not line.strip():
                continue
            try:
                query, named = _parse(line)
                if not as_json:
                    say(f"# {one_line(query)}\n")
                reply(source, query, named or within)
            except CmdrError as error:
                warn(f"{batch}, line {number}: {error}")
                failed = True
                if as_json:
                    say_json({"error": str(error), "hits": []})
    raise Exit(int(failed))


def _read(path: Path) -> str:
    try:
        return (sys.stdin.buffer.read() if path == Path("-") else path.read_bytes()).decode(
            "utf-8-sig"
        )
    except OSError as error:
        raise CmdrError(f"{path} cannot be opened ({error.strerror}): check its path.") from None
    except UnicodeDecodeError:
        raise CmdrError(f"{path} is not UTF-8 text: save it with that encoding.") from None


def _parse(line: str) -> tuple[str, tuple[str, ...]]:
    try:
        asked = json.loads(line)
    except (ValueError, RecursionError):
        asked = None
    match asked:
        case {"query": str(query), "doc": str(doc)} if doc:
            return query, (doc,)
        case {"query": str(query)} if asked.get("doc") in (None, ""):
            return query, ()
    raise CmdrError('A line must be JSON such as {"query": "how do I…", "doc": "manual.pdf"}.')
