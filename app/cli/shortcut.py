"""`cmdr shortcut`."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from platformdirs import user_applications_path, user_desktop_path
from typer import Option

from app.cli.terminal import say, warn
from core.errors import CmdrError
from core.settings import SETTINGS_FILE, Settings

_ICON = Path(__file__).parents[1] / "ui" / "static" / "favicon.svg"


def shortcut(
    folder: Annotated[
        Path | None, Option("--to", metavar="DIR", help="Put it here, not on the desktop.")
    ] = None,
) -> None:
    """Make a launcher that opens this library with a double click."""
    library = Settings.load().folder
    # -P, or a folder named "app" where the launcher starts would be taken for ours.
    command = [sys.executable, "-P", "-m", "app.cli", "serve", "--library", str(library)]
    name, content = launcher(command, sys.platform)
    places = [folder.expanduser()] if folder else [user_desktop_path()]
    if not folder and name.endswith(".desktop"):
        places.append(user_applications_path())  # GNOME shows nothing on its desktop.
    for path in (place / name for place in places):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(os.fsencode(content))
            path.chmod(0o755)
        except OSError as error:
            raise CmdrError(f"Cannot write {path} ({error.strerror}): try --to DIR.") from None
        say(f"Made {path}")
    if unseen := {name for name in os.environ if name.startswith("CMDR_")} - {"CMDR_LIBRARY"}:
        warn(f"It will not see {', '.join(sorted(unseen))}: use {library / SETTINGS_FILE}.")


def launcher(command: Sequence[str], platform: str) -> tuple[str, str]:
    """A file's name and content. It runs `command` in a terminal, which stops it when closed."""
    if platform == "win32":
        # A backslash before the closing quote, as in "D:\", would escape it.
        quoted = (re.sub(r"\\$", r"\\\\", part).replace("%", "%%") for part in command)
        line = " ".join(f'"{part}"' for part in quoted)
        # 65001 is UTF-8, for the paths. Without `pause`, a failure's window closes unread.
        return "Open cmdr.cmd", f"@chcp 65001 >nul\r\n@{line} || pause\r\n"
    if platform == "darwin":
        return "cmdr.command", f"#!/bin/sh\nexec {shlex.join(command)}\n"
    # A desktop entry escapes twice: within an argument's quotes, and then within the value.
    quoted = (re.sub(r'["`$\\]', r"\\\g<0>", part).replace("%", "%%") for part in command)
    entry = {
        "Type": "Application",
        "Name": "cmdr",
        "Comment": "Ask questions of long PDFs",
        "Exec": " ".join(f'"{part}"' for part in quoted),
        "Icon": str(_ICON),
        "Terminal": "true",
        "Categories": "Office;",
    }
    lines = (f"{key}={_escaped(value)}\n" for key, value in entry.items())
    return "cmdr.desktop", "[Desktop Entry]\n" + "".join(lines)


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace("\r", r"\r")
