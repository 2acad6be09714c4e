"""Routes that only the screen uses. They may change with it."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse, Response
from pydantic import BaseModel, Field

from app.server.dependencies import ServedLibrary
from core.answering.answer import Answer
from core.answering.export import to_markdown
from core.documents.intake import MAX_BYTES, SUFFIXES
from core.documents.page import Box
from core.library import DocumentStatus
from core.sample import EXAMPLES, SAMPLE_NAME

router = APIRouter()

# A result's pages, with room to spare; an export is not a way to fetch the document.
MAX_EXPORTED_PAGES = 50


class DocumentQuestion(BaseModel):
    query: str
    doc: str


class Marks(BaseModel):
    doc: str
    marks: dict[int, list[Box]] = Field(min_length=1, max_length=MAX_EXPORTED_PAGES)


@router.get("/library")
def library_status(library: ServedLibrary) -> dict[str, Any]:
    """Everything that the screen shows about the library. It asks again while jobs run."""
    return vars(library.state()) | {
        "documents": library.documents(),
        "suffixes": sorted(SUFFIXES),
        "max_bytes": MAX_BYTES,
        "sample": {"doc": SAMPLE_NAME, "questions": [example.question for example in EXAMPLES]},
    }


@router.post("/sample")
def add_sample(library: ServedLibrary) -> DocumentStatus:
    return library.add_sample()


@router.post("/relevance")
def relevance(body: DocumentQuestion, library: ServedLibrary) -> list[float]:
    """From 0 to 1 for each page of the document."""
    return library.relevance(body.query, body.doc)


@router.post("/export/markdown")
def export_markdown(answer: Answer) -> Response:
    return PlainTextResponse(to_markdown(answer), media_type="text/markdown")


@router.post("/export/pdf")
def export_pdf(body: Marks, library: ServedLibrary) -> Response:
    """The pages named in `marks`, with those boxes highlighted."""
    return Response(library.highlighted_pdf(body.doc, body.marks), media_type="application/pdf")
