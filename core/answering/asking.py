"""From a question to an answer: search, then quote the pages or have a model write from them."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from core.answering.answer import Answer, Turn
from core.answering.checking import CitationChecker
from core.answering.endpoint import Endpoint
from core.answering.prompt import Prompt, build_prompt
from core.answering.quoting import quote_answer
from core.errors import CmdrError
from core.retrieval.results import SearchOptions, SearchResult
from core.settings import MAX_QUESTION_CHARS

if TYPE_CHECKING:
    from core.library import Library

WEAK = "The evidence is weak: these pages may not answer the question."
CUT = "The model was stopped before it had finished."
QUOTED_INSTEAD = "This answer is quoted from the pages instead."


def ask(
    library: "Library",
    query: str,
    options: SearchOptions,
    endpoint: Endpoint | None = None,
    history: Sequence[Turn] = (),
) -> Generator[Answer, None, None]:
    """Yield the answer as it grows: first the hits alone, last with `done` set.

    If the endpoint fails, the last answer is the quoted one, whatever had been written by then.
    `history` matters only to an endpoint. Closing the generator stops the model.
    """
    results = [library.search(query, options)]
    if endpoint and history:
        # "And its default?" names no subject, so look for both questions together as well.
        both = f"{history[-1].question} {query}"[-MAX_QUESTION_CHARS:]
        results.insert(0 if results[0].weak else 1, library.search(both, options))
    result = results[0]
    yield Answer("", (), result, done=False)
    notices = [WEAK] if result.weak and result.hits else []
    if endpoint and result.hits:
        in_turn = chain.from_iterable(zip_longest(*(each.hits for each in results)))
        try:
            prompt = build_prompt(library, query, list(filter(None, in_turn)), history, endpoint)
            yield from _write(endpoint, prompt, result, notices)
            return
        except CmdrError as error:
            notices += [str(error), QUOTED_INSTEAD]
    yield replace(quote_answer(library, result), notice=" ".join(notices) or None)


def _write(
    endpoint: Endpoint, prompt: Prompt, result: SearchResult, notices: Sequence[str]
) -> Iterator[Answer]:
    from core.answering.chat import stream_reply  # The client takes half a second to import.

    checker = CitationChecker(prompt.sources)
    with closing(stream_reply(endpoint, prompt.messages)) as replies:
        for reply in replies:
            checked = checker.check(reply.text, done=False)
            # Even with nothing new to show, as while a model reasons: it is the chance to stop.
            yield Answer(checked.text, checked.citations, result, endpoint.model, done=False)
    checked = checker.check(reply.text, done=True)
    if not checked.text:
        raise CmdrError(f"{endpoint.model} reasoned but gave no answer.")
    notice = " ".join([*notices, *checked.faults, *([CUT] if reply.cut else [])])
    yield Answer(checked.text, checked.citations, result, endpoint.model, notice or None)
