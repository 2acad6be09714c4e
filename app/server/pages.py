"""Routes that show pages. They give renders and words, never a file of the library."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field

from app.server.dependencies import ServedLibrary
from core.documents.page import Box

router = APIRouter(prefix="/api")

# Sharp at the viewer's highest zoom on a laptop.
MAX_WIDTH = 4096
# A result's pages, with room to spare; an export is not a way to fetch the document.
MAX_EXPORTED_PAGES = 50


class Marks(BaseModel):
    doc: str
    marks: dict[int, list[Box]] = Field(min_length=1, max_length=MAX_EXPORTED_PAGES)


@router.get("/page/image")
def page_image(
    doc: str, page: int, width: Annotated[int, Query(ge=16, le=MAX_WIDTH)], library: ServedLibrary
) -> Response:
    return Response(library.render(doc, page, width), media_type="image/jpeg")


@router.get("/page/text")
def page_text(doc: str, page: int, library: ServedLibrary) -> Response:
    """Each word with the space that follows it, and its box."""
    stored = library.page(doc, page)
    starts = [*stored.spans[:, 0].tolist(), len(stored.text)]
    words = [
        {"text": stored.text[start:end], "box": box}
        for start, end, box in zip(starts, starts[1:], stored.boxes.tolist(), strict=False)
    ]
    return JSONResponse({"label": stored.label, "problem": stored.problem, "words": words})


@router.post("/export/pdf")
def export_pdf(body: Marks, library: ServedLibrary) -> Response:
    """The pages named in `marks`, with those boxes highlighted."""
    return Response(library.highlighted_pdf(body.doc, body.marks), media_type="application/pdf")
