"""Routes that show pages. They give renders and words, never a file of the library."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from app.pictures import USUAL_WIDTH, heated_page
from app.server.dependencies import ServedLibrary
from app.server.fields import EXAMPLE, Question, Whole
from app.server.refusals import Responses, refusals
from app.server.shapes import PageText, Word
from core.retrieval.results import Heatmap
from core.sample import SAMPLE_NAME

router = APIRouter(tags=["pages"], responses=refusals(404))

# From an icon to what is sharp at the viewer's highest zoom on a laptop.
MIN_WIDTH, MAX_WIDTH = 16, 4096

Doc = Annotated[str, Query(examples=[SAMPLE_NAME])]
Number = Annotated[int, Query(examples=[EXAMPLE.page])]


class Jpeg(Response):
    media_type = "image/jpeg"


_PICTURE: Responses = {200: {"content": {Jpeg.media_type: {}}, "description": "The picture."}}


class PageQuestion(BaseModel):
    query: Question
    doc: str = Field(examples=[SAMPLE_NAME])
    page: Whole = Field(examples=[EXAMPLE.page])


class PictureQuestion(PageQuestion):
    width: Whole = Field(default=USUAL_WIDTH, ge=MIN_WIDTH, le=MAX_WIDTH)


@router.get("/page/image", response_class=Response, responses=_PICTURE)
def page_image(
    doc: Doc,
    page: Number,
    library: ServedLibrary,
    width: Annotated[int, Query(ge=MIN_WIDTH, le=MAX_WIDTH)] = USUAL_WIDTH,
) -> Jpeg:
    return Jpeg(library.render(doc, page, width))


@router.post("/page/image", response_class=Response, responses=_PICTURE | refusals(409))
def page_image_with_heatmap(body: PictureQuestion, library: ServedLibrary) -> Jpeg:
    """The page, marked where it matches the question."""
    return Jpeg(heated_page(library, body.query, body.doc, body.page, body.width))


@router.post("/heatmap", responses=refusals(409))
def heatmap(body: PageQuestion, library: ServedLibrary) -> Heatmap:
    """The boxes of a page that match the question, to draw as you like."""
    return library.heatmap(body.query, body.doc, body.page)


@router.get("/page/text", responses=refusals(409))
def page_text(doc: Doc, page: Number, library: ServedLibrary) -> PageText:
    """The text in reading order, and each word with its box."""
    stored = library.page(doc, page)
    starts = [*stored.spans[:, 0].tolist(), len(stored.text)]
    words = tuple(
        Word(stored.text[start:end], tuple(box))
        for start, end, box in zip(starts, starts[1:], stored.boxes.tolist(), strict=False)
    )
    return PageText(stored.label, stored.text, stored.problem, words)
