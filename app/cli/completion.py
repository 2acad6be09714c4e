"""What the shell offers at the Tab key, beyond commands and options."""

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from app.cli.access import read_documents
from core.errors import CmdrError

if TYPE_CHECKING:
    from core.indexing.status import DocumentStatus


def document_names() -> list[str]:
    return _offered(each.doc for each in _documents())


def collection_names() -> list[str]:
    return _offered(name for each in _documents() for name in each.collections)


def _documents() -> list["DocumentStatus"]:
    try:
        return read_documents()
    except CmdrError:
        return []  # The command will say why.


def _offered(names: Iterable[str]) -> list[str]:
    """Shells put what is offered on the command line as it is, so it must mean only itself."""
    escaped = {name: re.sub(r"[^\w.+-]", r"\\\g<0>", name) for name in names}
    bash = os.environ.get("_CMDR_COMPLETE") == "complete_bash"
    return sorted(
        word for name, word in escaped.items() if word == name or (bash and name.isprintable())
    )
