"""Routes that take a question. Each is a POST, so that no question stands in an address."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, StrictBool, TypeAdapter
from starlette.background import BackgroundTask

from app.server.dependencies import ServedLibrary
from app.server.endpoints import EndpointChoice, Endpoints, KnownEndpoints
from app.server.fields import EXAMPLE, Question, Whole
from app.server.refusals import refusals
from app.server.shapes import AnswerLine, FinishedAnswer
from app.source import scope
from core.answering.answer import Answer, Turn
from core.errors import CmdrError
from core.library import Library
from core.retrieval.results import SearchOptions, SearchResult
from core.settings import MAX_HITS

router = APIRouter(tags=["questions"], responses=refusals(404, 409))

_JSON_LINES = "application/x-ndjson"
_LINE = TypeAdapter(AnswerLine)


# Unknown keys are refused: `doc` for `docs` would quietly search the whole library.
class Search(BaseModel, extra="forbid"):
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": EXAMPLE.question}]})

    query: Question
    docs: list[str] | None = Field(default=None, description="Only these documents.")
    collections: list[str] | None = Field(default=None, description="And those in these.")
    k: Whole = Field(
        default=SearchOptions.k,
        description="How many pages to find.",
        json_schema_extra={"minimum": 1, "maximum": MAX_HITS},
    )
    context: StrictBool = Field(default=True, description="False turns off context scoring.")
    plain: StrictBool = Field(default=False, description="Rank by the paper's MaxSim alone.")

    def options(self, library: Library) -> SearchOptions:
        within = scope(library, self.docs, self.collections)
        return SearchOptions(within, self.k, self.context, self.plain)


class Ask(Search):
    """Without `endpoint`, the server's own is used, if any; null asks for a quoted answer."""

    endpoint: EndpointChoice | None = None
    history: list[Turn] = Field(default=[], description="What a follow-up follows.")

    def answers(self, library: Library, endpoints: Endpoints) -> Generator[Answer, None, None]:
        endpoint = endpoints.default
        if "endpoint" in self.model_fields_set:
            endpoint = endpoints.resolve(self.endpoint) if self.endpoint else None
        return library.ask(self.query, self.options(library), endpoint, self.history)


@router.post("/search")
def search(body: Search, library: ServedLibrary) -> SearchResult:
    """The pages that answer, best first, each with its highlights and its context chain."""
    return library.search(body.query, body.options(library))


@router.post("/ask")
def ask(body: Ask, library: ServedLibrary, endpoints: KnownEndpoints) -> FinishedAnswer:
    """An answer with citations: quoted from the pages, or written by an endpoint's model."""
    return FinishedAnswer.of(deque(body.answers(library, endpoints), maxlen=1).pop())


@router.post(
    "/ask/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {_JSON_LINES: {}}, "description": "A JSON object a line."}},
)
def ask_streaming(
    body: Ask, library: ServedLibrary, endpoints: KnownEndpoints
) -> StreamingResponse:
    """The answer as it grows. Hanging up stops the model.

    Each line has the whole `text` so far, with `citations`, `model`, `notice` and `done`. The
    first has the search's `result`. If the last has `failed` set, its `notice` says why.
    """
    answers = body.answers(library, endpoints)
    first = next(answers)  # A refused question gets a status code, not a broken stream.
    lines = (_LINE.dump_json(line, ensure_ascii=True) + b"\n" for line in _lines(first, answers))
    return StreamingResponse(lines, 200, None, _JSON_LINES, BackgroundTask(answers.close))


def _lines(first: Answer, rest: Iterator[Answer]) -> Iterator[AnswerLine]:
    yield (line := AnswerLine(**vars(first)))
    try:
        for answer in rest:
            changed = None if answer.result is first.result else answer.result
            yield (line := replace(AnswerLine(**vars(answer)), result=changed))
    except CmdrError as error:
        yield replace(line, result=None, notice=str(error), done=True, failed=True)
