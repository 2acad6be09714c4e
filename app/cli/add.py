"""`cmdr add`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, prompt

from app.cli import options
from app.cli.access import open_library
from app.cli.progress import finish
from app.cli.terminal import one_line, warn
from core.errors import CmdrError, PasswordError

if TYPE_CHECKING:
    from core.library import DocumentStatus, Library

# Pictures count only when named: a folder of manuals is often full of icons and photos.
_FOLDER_SUFFIXES = (".pdf", ".epub")


def add(
    paths: Annotated[list[Path], Argument(metavar="PATH...", readable=False)],
    password: Annotated[str | None, Option(metavar="P", help="Opens encrypted files.")] = None,
    replace: Annotated[
        bool, Option("--replace", help="Succeed the document of the same name, once indexed.")
    ] = False,
    collections: Annotated[
        list[str] | None, Option("--collection", metavar="NAME", help="Put them in a collection.")
    ] = None,
    encoder: options.Encoder = None,
    window: options.Window = None,
    stride: options.Stride = None,
    pool: options.Pool = None,
    adapter: options.Adapter = None,
    preset: options.Preset = None,
    ray: options.Ray = None,
) -> None:
    """Add files, or the PDFs and EPUBs under folders, and index them."""
    from core.indexing.generations import Choices, RecipeError
    from core.indexing.names import checked, normalise

    choices = Choices(encoder, window, stride, pool, adapter, preset)
    collections = [checked(name) for name in collections or ()]
    keys, seen, failed = [], set(), False
    with open_library(ray) as library:
        recipe = None if choices == Choices() else library.recipe(choices)
        known = {each.key for each in library.documents()}
        for path in _files(paths):
            name = normalise(path.name)
            try:
                # Two files of one name in one command are both wanted.
                how = {"replace": replace and name not in seen, "recipe": recipe}
                added = _add_one(library, path, password, how)
            except RecipeError:
                raise
            except CmdrError as error:
                warn(f"{one_line(str(path))}: {error}")
                failed = True
                continue
            if collections:
                library.set_collections(added.key, [*added.collections, *collections])
            if note := _note(added, name, added.key in known):
                warn(f"{one_line(str(path))}: {note}")
            seen.add(name)
            known.add(added.key)
            keys.append(added.key)
        if (keys and not finish(library, keys)) or failed:
            raise Exit(1)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    """A folder that holds no document is passed on as it is, to be refused."""
    for path in map(Path.expanduser, paths):
        found = [
            each
            for each in (path.rglob("*") if path.is_dir() else ())
            # macOS leaves "._manual.pdf" beside "manual.pdf" on other systems' disks.
            if each.suffix.lower() in _FOLDER_SUFFIXES and not each.name.startswith("._")
            if not each.is_dir()
        ]
        yield from sorted(found) or [path]


def _add_one(
    library: "Library", path: Path, password: str | None, how: dict[str, Any]
) -> "DocumentStatus":
    if path.is_dir():
        raise CmdrError("The folder holds no PDF or EPUB files. Name a picture itself to add it.")
    try:
        return library.add(path, password=password, **how)
    except PasswordError:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
    typed = prompt(f"Password for {one_line(path.name)}", "", True, show_default=False, err=True)
    return library.add(path, password=typed, **how)


def _note(added: "DocumentStatus", name: str, known: bool) -> str | None:
    if added.doc == name or added.replaces:
        return "already in the library." if known and not added.replaces else None
    if known:
        return f'already in the library, as "{one_line(added.doc)}".'
    return (
        f'added as "{one_line(added.doc)}", since another file has its name. '
        "Add it again with --replace to succeed that one."
    )
