"""`cmdr add`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, prompt

from app.cli import options
from app.cli.access import open_library
from app.cli.bars import activity
from app.cli.folders import Changes, Given, gather
from app.cli.progress import finish, warn_of_pace
from app.cli.terminal import counted, one_line, say, warn
from core.errors import CmdrError, PasswordError

if TYPE_CHECKING:
    from core.encoders.recipe import Recipe
    from core.library import DocumentStatus, Library


def add(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Files or folders.", readable=False)
    ],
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
    """Add files, or the PDFs and EPUBs under folders, and index them.

    Adding a folder again takes in only its new and edited files.
    """
    from core.indexing.generations import Choices
    from core.indexing.names import checked

    choices = Choices(encoder, window, stride, pool, adapter, preset)
    collections = [checked(name) for name in collections or ()]
    with open_library(ray) as library:
        recipe = None if choices == Choices() else library.recipe(choices)
        files = list(gather(paths, shared=bool(library.settings.catalog)))
        fresh, failed = _Adding(library, password, replace, recipe, collections).take_in(files)
        if not ray:
            warn_of_pace(library, fresh)
        if (fresh and not finish(library, [each.key for each in fresh])) or failed:
            raise Exit(1)


@dataclass(frozen=True)
class _Adding:
    library: "Library"
    password: str | None
    replace: bool
    recipe: "Recipe | None"
    collections: Sequence[str]

    def take_in(self, files: Sequence[Given]) -> tuple[list["DocumentStatus"], bool]:
        """The documents to wait for, and whether any file was refused."""
        from core.indexing.generations import RecipeError
        from core.indexing.names import normalise

        changes = Changes(self.library)
        fresh, names, unchanged, failed = {}, set(), 0, False
        for number, given in enumerate(files, 1):
            name = normalise(given.path.name)
            try:
                added = None if self.replace or self.recipe else changes.untouched(given)
                # Two files of one name in one command are both wanted.
                replace = self.replace and name not in names
                added = added or self._add(given.path, replace, f"{number} of {len(files)}")
            except RecipeError:
                raise
            except CmdrError as error:
                warn(f"{one_line(str(given.path))}: {error}")
                failed = True
                continue
            names.add(name)
            if not set(self.collections) <= set(added.collections):
                self.library.set_collections(added.key, [*added.collections, *self.collections])
            if changes.note(given, added.key) and added.status == "ready":
                unchanged += 1
            else:
                fresh[given.path] = added
        _tell(fresh, set(changes.known), changes.succeed())
        if unchanged:
            say(f"{counted(unchanged, 'file')} unchanged")
        return list(fresh.values()), failed

    def _add(self, path: Path, replace: bool, position: str) -> "DocumentStatus":
        if path.is_dir():
            raise CmdrError(
                "The folder holds no PDF or EPUB files. Name a picture itself to add it."
            )
        add = partial(self.library.add, path, replace=replace, recipe=self.recipe)
        name = one_line(path.name)
        try:
            with activity(f"checking {name} ({position})"):
                return add(password=self.password)
        except PasswordError:
            if not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise
        return add(password=prompt(f"Password for {name}", "", True, show_default=False, err=True))


def _tell(fresh: dict[Path, "DocumentStatus"], known: set[str], edited: set[Path]) -> None:
    """Whatever became of a file that its user might not expect."""
    for path, added in fresh.items():
        if path in edited:
            warn(f"{one_line(str(path))}: changed, and succeeds its earlier version.")
        elif note := _surprise(added, path, added.key in known):
            warn(f"{one_line(str(path))}: {note}")
        known.add(added.key)


def _surprise(added: "DocumentStatus", path: Path, known: bool) -> str | None:
    from core.indexing.names import normalise

    if added.replaces:
        return None
    if added.doc == normalise(path.name):
        return "already in the library." if known else None
    if known:
        return f'already in the library, as "{one_line(added.doc)}".'
    return (
        f'added as "{one_line(added.doc)}", since another file has its name. '
        "Add it again with --replace to succeed that one."
    )
