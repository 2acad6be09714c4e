"""Ways to the library. Each imports only what it needs, so that light commands start quickly."""

import gc
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from core.errors import NotFoundError
from core.settings import Settings

if TYPE_CHECKING:
    from core.indexing.status import DocumentStatus
    from core.library import Library


def open_library() -> "closing[Library]":
    from core.library import Library

    return closing(Library(Settings.load()))


def read_documents() -> list["DocumentStatus"]:
    """`Library.documents`, without the imports that encoding and searching need."""
    # A quarter of `list`'s time would go on looking for garbage among SQLAlchemy's classes.
    gc.disable()
    from core.indexing.status import statuses
    from core.indexing.store import Store

    gc.freeze()
    gc.enable()
    with closing(Store(Settings.load().folder)) as store, store.read() as session:
        return statuses(session)


def scope(docs: Sequence[str] | None, collections: Sequence[str] | None) -> tuple[str, ...]:
    """The documents that `--doc` and `--collection` name together."""
    chosen = list(docs or ())
    if collections:
        from core.indexing.names import normalise

        documents = read_documents()
        for name in map(normalise, collections):
            members = [each.doc for each in documents if name in each.collections]
            if not members:
                raise NotFoundError(f'No collection is named "{name}": `cmdr list` shows them.')
            chosen += members
    return tuple(chosen)
