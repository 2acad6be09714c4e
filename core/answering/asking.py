"""From a question to an answer: search, then quote the pages or have a model write from them."""

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from core.answering.answer import Answer, Turn
from core.answering.endpoint import Endpoint
from core.answering.quoting import quote_answer
from core.retrieval.results import SearchOptions

if TYPE_CHECKING:
    from core.library import Library


def ask(
    library: "Library",
    query: str,
    options: SearchOptions,
    endpoint: Endpoint | None = None,
    history: Sequence[Turn] = (),
) -> Generator[Answer, None, None]:
    """Yield the answer as it grows: first the hits alone, last with `done` set."""
    result = library.search(query, options)
    yield Answer("", (), result, done=False)
    yield quote_answer(library, result)
