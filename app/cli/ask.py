"""`cmdr ask`."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from app.cli import options
from app.cli.access import open_library, scope
from app.cli.batch import Json, check_one_source, run_batch
from app.cli.terminal import one_line, say, say_json, warn
from core.settings import Settings

if TYPE_CHECKING:
    from core.retrieval.results import SearchOptions


def ask(
    question: options.Question = None,
    docs: options.Docs = None,
    collections: options.Collections = None,
    k: options.Hits = 10,
    no_context: options.NoContext = False,
    batch: options.Batch = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question, citing pages.

    The answer is quoted from the pages. If $CMDR_ENDPOINT names an OpenAI-compatible server, the
    best pages are sent there and the model $CMDR_ENDPOINT_MODEL writes it.
    """
    from core.retrieval.results import SearchOptions

    check_one_source(question, batch)
    within = scope(docs, collections)
    printer = _Printer(titled=batch is not None)
    show = say_json if as_json else printer.finish
    with _answerer(None if as_json else printer.grow) as reply:

        def answer(query: str, named: tuple[str, ...] = ()) -> Json:
            return reply(query, SearchOptions(named or within, k, context=not no_context))

        if batch:
            run_batch(batch, answer, show)
        else:
            show(answer(question or ""))


@contextmanager
def _answerer(
    on_text: Callable[[str, str], None] | None,
) -> Iterator[Callable[[str, "SearchOptions"], Json]]:
    """A running server has the model loaded already, but hands over only whole answers."""
    from app.server.client import running_server
    from app.server.shapes import answer_json
    from core.answering.endpoint import Endpoint

    settings = Settings.load()
    if endpoint := Endpoint.from_settings(settings):
        warn(f"Sending the best pages to {endpoint.model} at {endpoint.destination}.")
    if not (endpoint and on_text) and (server := running_server(settings)):
        yield server.ask
        return
    with open_library() as library:

        def reply(query: str, chosen: "SearchOptions") -> Json:
            with closing(library.ask(query, chosen, endpoint)) as answers:
                for answer in answers:
                    if on_text and not answer.done:
                        on_text(query, answer.text)
            return answer_json(answer)

        yield reply


class _Printer:
    """Prints answers for a person, each piece as it is written."""

    def __init__(self, titled: bool) -> None:
        self._titled = titled
        self._shown: str | None = None

    def grow(self, query: str, text: str) -> None:
        if self._shown is None and self._titled:
            say(f"# {one_line(query)}\n")
        shown = self._shown or ""
        # The quoted answer takes over from a reply that broke off.
        say(text[len(shown) :] if text.startswith(shown) else f" …\n\n{text}", end="")
        self._shown = text

    def finish(self, answer: Json) -> None:
        from core.answering.export import page_name

        if "error" not in answer:
            self.grow(answer["query"], answer["answer"])
            say("\n")
            for cited in answer["citations"]:
                page = page_name(cited["page"], cited["label"])
                quote = f": “{cited['quote']}”" if answer["model"] and cited["quote"] else ""
                say(one_line(f"[{cited['number']}] {cited['doc']}, {page}{quote}"))
            for notice in filter(None, [answer["notice"], *answer["notices"]]):
                warn(notice)
            if self._titled:
                say()
        self._shown = None
