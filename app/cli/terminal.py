"""Printing. Names and PDF text reach the terminal as text, never as escapes or markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

from typer import secho

# Control characters, and those that reorder what follows them. Tabs and line ends are harmless.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def safe(text: str) -> str:
    return _UNSAFE.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str) -> str:
    return safe(" ".join(text.split()))


def say(text: str = "", end: str = "\n") -> None:
    print(safe(text), end=end, flush=True)


def say_strongly(text: str) -> None:
    """Bold in a terminal, and plain in a pipe."""
    secho(safe(text), bold=True)


def warn(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    """One line, in ASCII: some readers take U+2028 in a snippet for the end of the line."""
    print(json.dumps(value), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is cut or wrapped, so a name can be copied and a line can be searched for."""
    from rich.cells import cell_len

    lines = [[one_line(str(cell)) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, widths, strict=True)
        text = "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells)
        (say_strongly if line is lines[0] else say)(text.rstrip())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
