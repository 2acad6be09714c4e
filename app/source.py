"""Where questions go: to a running server, which has the models loaded, or else to the library."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from app.server.client import ServerClient, running_server
from core.errors import NotFoundError
from core.settings import Settings

if TYPE_CHECKING:
    from core.library import Library

Source: TypeAlias = "Library | ServerClient"


class Sources:
    """Follows servers as they start and stop. The library is opened only if none is running."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._library: Library | None = None
        self._lock = threading.Lock()

    def current(self) -> Source:
        with self._lock:
            if server := running_server(self._settings):
                return server
            from core.library import Library

            self._library = self._library or Library(self._settings)
            return self._library

    def close(self) -> None:
        if self._library:
            self._library.close()


def scope(
    source: Source, docs: Sequence[str] | None, collections: Sequence[str] | None
) -> tuple[str, ...]:
    """The documents named, and those in the collections named. None at all means every one."""
    chosen = list(docs or ())
    if collections:
        from core.indexing.names import normalise

        documents = source.documents()
        for name in dict.fromkeys(map(normalise, collections)):
            members = [each.doc for each in documents if name in each.collections]
            if not members:
                raise NotFoundError(f'No collection is named "{name}": `cmdr list` shows them.')
            chosen += members
    return tuple(chosen)
