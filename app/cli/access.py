"""Ways to the library. Each imports only what it needs, so that light commands start quickly."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from core.settings import Settings

if TYPE_CHECKING:
    from core.indexing.status import DocumentStatus
    from core.library import Library


@contextmanager
def open_library(ray: str | None = None) -> Iterator["Library"]:
    """With `ray`, that cluster does whatever indexing is waited for."""
    from core.library import Library

    with closing(Library(Settings.load())) as library:
        if ray:
            library.connect_ray(ray)
        yield library


def read_documents() -> list["DocumentStatus"]:
    """`Library.documents`, without the imports that encoding and searching need."""
    from core.indexing.listing import list_documents

    return list_documents(Settings.load())
