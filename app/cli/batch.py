"""`--batch`: a question a line in, a result a line out."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from typer import Exit

from app.cli.terminal import warn
from core.errors import CmdrError

Json = dict[str, Any]


def check_one_source(question: str | None, batch: Path | None) -> None:
    if (question is None) == (batch is None):
        raise CmdrError('Give either a question in quotes, such as "how do I…", or --batch FILE.')


def run_batch(
    path: Path, answer: Callable[[str, tuple[str, ...]], Json], show: Callable[[Json], None]
) -> None:
    """Show `answer(query, docs)` for each line. `docs` is empty where the line names none.

    A bad line is named and gets `{"error", "hits": []}`, so that results stay in step with lines.
    """
    failed = False
    for number, line in enumerate(_read(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            result = answer(*_parse(line))
        except CmdrError as error:
            warn(f"{path}, line {number}: {error}")
            result, failed = {"error": str(error), "hits": []}, True
        show(result)
    if failed:
        raise Exit(1)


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
