"""Commands about a library as a whole."""

from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from app.cli import options
from app.cli.access import open_library
from app.cli.progress import finish, warn_of_pace
from app.cli.terminal import counted, say, warn
from core.errors import CmdrError

if TYPE_CHECKING:
    from core.encoders.recipe import Recipe
    from core.library import Library


def reindex(
    encoder: options.Encoder = None,
    window: options.Window = None,
    stride: options.Stride = None,
    pool: options.Pool = None,
    adapter: options.Adapter = None,
    preset: options.Preset = None,
    ray: options.Ray = None,
    cancel: Annotated[bool, Option("--cancel", help="Give up an unfinished reindex.")] = False,
) -> None:
    """Encode every document anew. The old index answers until the new one is whole.

    Options that are left out stay as they are. With none, an unfinished reindex goes on.
    """
    from core.indexing.generations import Choices

    choices = Choices(encoder, window, stride, pool, adapter, preset)
    with open_library(ray) as library:
        if cancel:
            library.cancel_reindex()
            say(f"The library stays as it was: {_describe(library.recipe())}")
            return
        unfinished = library.upcoming_recipe() if choices == Choices() else None
        recipe = unfinished or library.recipe(choices)
        library.reindex(recipe)
        if not ray:
            warn_of_pace(library, library.documents())
        if not finish(library):
            raise Exit(1)
        if library.recipe() != recipe:
            raise CmdrError("The reindex was cancelled or superseded: `cmdr doctor` shows by what.")
    say(f"The library is indexed with {_describe(recipe)}")


def doctor() -> None:
    """Check the library and mend it; show the device and models."""
    from core.encoders.loading import describe_hardware, unused_gpu_notice

    for line in filter(None, [*describe_hardware(), unused_gpu_notice()]):
        say(line)
    with open_library() as library:
        say(f"Library: {library.location}")
        sound = _report_models(library)
        findings = library.doctor()
        for finding in findings:
            warn(f"{'Mending' if finding.mended else 'Fault'}: {finding.problem}")
        sound &= all(finding.mended for finding in findings)
        if findings and (queued := [each.key for each in library.documents() if not each.settled]):
            sound &= finish(library, queued)
        documents = library.documents()
    pages = counted(sum(each.pages for each in documents), "page")
    say(f"Checked: {counted(len(documents), 'document')}, {pages}")
    if unfinished := sum(each.status != "ready" for each in documents):
        say(f"Not fully indexed: {counted(unfinished, 'document')}, which `cmdr retry` finishes")
    if not sound:
        raise Exit(1)
    say("The library is sound.")


def _report_models(library: "Library") -> bool:
    from core.encoders.reranker import DEFAULT

    try:
        say(f"Encoder: {_describe(library.recipe())}")
        say(f"Runs on: {library.encoder().describe()}")
    except CmdrError as error:
        warn(f"Fault: {error}")
        return False
    say(f"Reranker: {DEFAULT}")
    if upcoming := library.upcoming_recipe():
        say(f"Being reindexed with: {_describe(upcoming)}")
    return True


def _describe(recipe: "Recipe") -> str:
    return (
        f"{recipe.checkpoint} ({recipe.encoder}, revision {recipe.revision[:8]}), "
        f"adapter {recipe.adapter or 'none'}, window {recipe.window}, stride {recipe.stride}, "
        f"pool {recipe.pool}"
    )
