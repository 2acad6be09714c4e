"""`cmdr ask`."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

from app.cli import options
from app.cli.batch import reply_to_each
from app.cli.terminal import one_line, say, say_json, warn
from core.settings import Settings

if TYPE_CHECKING:
    from app.source import Source
    from core.answering.answer import Answer


def ask(
    question: options.Question = None,
    docs: options.Docs = None,
    collections: options.Collections = None,
    k: options.Hits = 10,
    no_context: options.NoContext = False,
    url: options.EndpointUrl = None,
    model: options.EndpointModel = None,
    batch: options.Batch = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question, citing pages.

    The answer is quoted from the pages. If an endpoint is set, the best pages are sent there and
    its model writes the answer.
    """
    from app.server.shapes import FinishedAnswer
    from core.answering.endpoint import Endpoint
    from core.retrieval.results import SearchOptions

    if endpoint := Endpoint.from_settings(Settings.load(endpoint=url, endpoint_model=model)):
        warn(f"Sending the best pages to {endpoint.model} at {endpoint.destination}.")

    def reply(source: "Source", query: str, within: tuple[str, ...]) -> None:
        chosen = SearchOptions(within, k, context=not no_context)
        with closing(source.ask(query, chosen, endpoint)) as answers:
            if as_json:
                say_json(asdict(FinishedAnswer.of(deque(answers, maxlen=1).pop())))
            else:
                _show(answers, end="\n" if batch else "")

    reply_to_each(question, batch, docs, collections, as_json, reply)


def _show(answers: Iterable["Answer"], end: str) -> None:
    """Each piece as it is written, and then the sources."""
    from core.answering.export import page_name

    shown = ""
    for answer in answers:
        text = answer.text
        # The quoted answer takes over from a reply that broke off.
        say(text[len(shown) :] if text.startswith(shown) else f" …\n\n{text}", end="")
        shown = text
    say("\n")
    for cited in answer.citations:
        quote = f": “{cited.quote}”" if answer.model and cited.quote else ""
        say(one_line(f"[{cited.number}] {cited.doc}, {page_name(cited.page, cited.label)}{quote}"))
    for notice in filter(None, [answer.notice, *answer.result.notices]):
        warn(notice)
    say(end=end)
