"""Commands about the documents that a library already holds."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from app.cli import options
from app.cli.access import open_library, read_documents
from app.cli.progress import finish
from app.cli.terminal import counted, one_line, say, say_json, say_table

if TYPE_CHECKING:
    from core.indexing.status import DocumentStatus


def list_documents(as_json: options.AsJson = False) -> None:
    """Show the library's documents and how far each is indexed."""
    documents = read_documents()
    if as_json:
        say_json([asdict(each) for each in documents])
    elif documents:
        say_table(("document", "pages", "size", "status", "notes"), map(_row, documents))
    else:
        say("The library is empty: add a PDF with `cmdr add FILE`.")


def remove(name: options.Name) -> None:
    """Delete a document and everything made from it. The file that you added is not touched."""
    with open_library() as library:
        library.remove(name)
    say(f"Removed {one_line(name)}.")


def rename(name: options.Name, new_name: Annotated[str, Argument(metavar="NEW_NAME")]) -> None:
    """Give a document another display name."""
    with open_library() as library:
        library.rename(name, new_name)
    say(f"Renamed {one_line(name)} to {one_line(new_name)}.")


def collect(
    name: options.Name,
    collections: Annotated[list[str] | None, Argument(metavar="[COLLECTION]...")] = None,
) -> None:
    """Set the collections that a document is in. With none, take it out of all."""
    with open_library() as library:
        library.set_collections(name, collections or ())
        now = ", ".join(library.document(name).collections) or "no collection"
    say(one_line(f"{name} is in {now}."))


def cancel(name: options.Name) -> None:
    """Stop indexing a document. What is done is kept."""
    with open_library() as library:
        library.cancel(name)
        say(f"{one_line(name)}: {library.document(name).status}")


def retry(names: options.Names = None, ray: options.Ray = None) -> None:
    """Go on with indexing that was interrupted, failed or cancelled.

    With no name, for every document.
    """
    with open_library(ray) as library:
        unfinished = (each for each in library.documents() if each.status != "ready")
        keys = [each.key for each in (map(library.document, names) if names else unfinished)]
        for key in keys:
            library.retry(key)
        if not keys:
            say("Every document is ready.")
        elif not finish(library, keys):
            raise Exit(1)


def _row(document: "DocumentStatus") -> tuple[object, ...]:
    from rich.filesize import decimal

    status = document.status + ("" if document.status == "ready" else f" {document.progress:.0%}")
    notes = (
        document.collections and f"in {', '.join(document.collections)}",
        document.replaces and f"will replace {document.replaces}",
        document.problems and f"{counted(len(document.problems), 'page')} unreadable",
        document.error,
    )
    told = "; ".join(note for note in notes if isinstance(note, str))
    return document.doc, document.pages, decimal(document.size), status, told
