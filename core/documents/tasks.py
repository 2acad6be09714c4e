"""What a worker can be asked to do. Each task opens the file and closes it before it returns."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pymupdf
from PIL import Image

from core.documents import conversion, navigation, reading
from core.documents.characters import clean
from core.documents.intake import DocumentInfo, Kind
from core.documents.page import Box, Page, PageReading
from core.errors import NotFoundError

MAX_RENDER_PIXELS = 24_000_000
MAX_JPEG_SIDE = 65_000
JPEG_QUALITY = 88


def start() -> None:
    pymupdf.TOOLS.mupdf_display_errors(False)


def prepare(source: Path, kind: Kind, target: Path, password: str | None) -> DocumentInfo:
    conversion.write_pdf(source, kind, target, password)
    with pymupdf.open(target, filetype="pdf") as document:
        title = clean(document.metadata["title"] or "")
        return DocumentInfo(document.page_count, title, navigation.outline(document))


def read(path: Path, numbers: Sequence[int]) -> list[PageReading]:
    with _opened(path) as document:
        return [reading.read(_page(document, number)) for number in numbers]


def recognise(path: Path, numbers: Sequence[int]) -> list[Page]:
    with _opened(path) as document:
        return [reading.recognise(_page(document, number)) for number in numbers]


def draw(path: Path, numbers: Sequence[int], max_pixels: int) -> list[Image.Image]:
    with _opened(path) as document:
        return [_picture(_page(document, number), MAX_JPEG_SIDE, max_pixels) for number in numbers]


def render(path: Path, number: int, width: int) -> bytes:
    with _opened(path) as document:
        picture = _picture(_page(document, number), width, MAX_RENDER_PIXELS)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=JPEG_QUALITY)
    return stream.getvalue()


def highlight(path: Path, marks: Mapping[int, Sequence[Box]]) -> bytes:
    with _opened(path) as document, pymupdf.open() as extract:
        for number, boxes in sorted(marks.items()):
            index = _page(document, number).number
            extract.insert_pdf(document, from_page=index, to_page=index, links=False)
            page = extract[-1]
            to_page = pymupdf.Matrix(page.rect.width, page.rect.height) * page.derotation_matrix
            if len(boxes):
                page.add_highlight_annot([pymupdf.Rect(*box).quad * to_page for box in boxes])
        return extract.tobytes(garbage=3, deflate=True)


class _Pages(pymupdf.Document):
    """A PDF opened for a few of its pages.

    Loading the outline and the whole page tree, as PyMuPDF would, takes a long manual twenty
    times as long as drawing a page.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, filetype="pdf")
        pymupdf.mupdf.pdf_set_page_tree_cache(pymupdf.mupdf.pdf_specifics(self.this), 0)

    def _loadOutline(self) -> None:
        return None


@contextmanager
def _opened(path: Path) -> Iterator[pymupdf.Document]:
    if not path.is_file():
        raise NotFoundError("The document's file is missing from the library. Add it again.")
    try:
        with _Pages(path) as document:
            yield document
    finally:
        # MuPDF keeps decoded images, and every warning, until told otherwise.
        pymupdf.TOOLS.store_shrink(100)
        pymupdf.TOOLS.reset_mupdf_warnings()


def _page(document: pymupdf.Document, number: int) -> pymupdf.Page:
    if not 1 <= number <= document.page_count:
        raise NotFoundError(f"There is no page {number}: the last is {document.page_count}.")
    return document[number - 1]


def _picture(page: pymupdf.Page, max_width: int, max_pixels: int) -> Image.Image:
    """The page, exactly filling an image, so that fractions of one are fractions of the other."""
    shape = page.rect.width / page.rect.height
    width = max(1, int(min(max_width, math.sqrt(max_pixels * shape), MAX_JPEG_SIDE * shape)))
    height = max(1, min(round(width / shape), max_pixels // width, MAX_JPEG_SIDE))
    scale = pymupdf.Matrix(width / page.rect.width, height / page.rect.height)
    return page.get_pixmap(matrix=scale).pil_image()
