"""Routes that take a question. Each is a POST, so that no question stands in an address."""

import json
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain

from fastapi import APIRouter
from fastapi.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from app.server.dependencies import ServedLibrary
from app.server.endpoints import EndpointChoice, Endpoints, KnownEndpoints
from app.server.shapes import answer_json, search_json
from core.answering.answer import Answer, Turn
from core.answering.endpoint import Endpoint
from core.answering.export import to_markdown
from core.errors import CmdrError
from core.retrieval.results import SearchOptions

router = APIRouter(prefix="/api")


class Search(BaseModel):
    query: str
    docs: tuple[str, ...] | None = None
    k: int = SearchOptions.k
    context: bool = SearchOptions.context
    plain: bool = SearchOptions.plain

    def options(self) -> SearchOptions:
        return SearchOptions(self.docs or (), self.k, self.context, self.plain)


class Ask(Search):
    """Without `endpoint`, the server's own is used; null asks for a quoted answer."""

    endpoint: EndpointChoice | None = None
    history: tuple[Turn, ...] = ()

    def chosen_endpoint(self, endpoints: Endpoints) -> Endpoint | None:
        if "endpoint" not in self.model_fields_set:
            return endpoints.default
        return endpoints.resolve(self.endpoint) if self.endpoint else None


class DocumentQuestion(BaseModel):
    query: str
    doc: str


class PageQuestion(DocumentQuestion):
    page: int


@router.post("/search")
def search(body: Search, library: ServedLibrary) -> Response:
    return JSONResponse(search_json(library.search(body.query, body.options())))


@router.post("/ask")
def ask(body: Ask, library: ServedLibrary, endpoints: KnownEndpoints) -> Response:
    """The finished answer."""
    answers = library.ask(body.query, body.options(), body.chosen_endpoint(endpoints), body.history)
    return JSONResponse(answer_json(deque(answers, maxlen=1).pop()))


@router.post("/ask/stream")
def ask_stream(body: Ask, library: ServedLibrary, endpoints: KnownEndpoints) -> Response:
    """The answer as it grows, an `Answer` a line. Hanging up stops the model."""
    answers = library.ask(body.query, body.options(), body.chosen_endpoint(endpoints), body.history)
    first = next(answers)  # A refused question gets a status code, not a broken stream.
    return StreamingResponse(
        _lines(chain([first], answers)),
        media_type="application/x-ndjson",
        background=BackgroundTask(answers.close),
    )


@router.post("/heatmap")
def heatmap(body: PageQuestion, library: ServedLibrary) -> Response:
    return JSONResponse(asdict(library.heatmap(body.query, body.doc, body.page)))


@router.post("/relevance")
def relevance(body: DocumentQuestion, library: ServedLibrary) -> Response:
    """From 0 to 1 for each page of the document."""
    return JSONResponse(library.relevance(body.query, body.doc))


@router.post("/export/markdown")
def export_markdown(answer: Answer) -> Response:
    return PlainTextResponse(to_markdown(answer), media_type="text/markdown")


def _lines(answers: Iterator[Answer]) -> Iterator[str]:
    """The hits dwarf the text, so a line leaves `result` out unless it has changed."""
    sent = None
    try:
        for answer in answers:
            if answer.result is sent:
                line = asdict(replace(answer, result=replace(answer.result, hits=())))
                del line["result"]
            else:
                line, sent = asdict(answer), answer.result
            yield json.dumps(line) + "\n"
    except CmdrError as error:
        yield json.dumps({"notice": str(error), "done": True}) + "\n"
