"""Reads one page: its text layer alone, or with OCR of what the layer lacks. Runs in a worker."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pymupdf

from core.documents import artwork, navigation
from core.documents.characters import folded
from core.documents.composing import Anchor, Sheet, compose
from core.documents.layout import by_position
from core.documents.page import Box, Page, PageReading
from core.documents.runs import Run, area, covered
from core.documents.textlayer import TextLayer, read_comments, read_layer

if TYPE_CHECKING:
    from core.documents.ocr import Picture

# OCR sees a page at 200 dpi, or as if it were A4 where it is smaller, and a huge one reduced.
OCR_SCALE = 200 / 72
MIN_OCR_SIDE = 1650
MAX_OCR_PIXELS = 30_000_000
# A font's doubtful text was right after all if OCR sees this share of its words.
MIN_AGREEMENT = 0.3
# Photographs give a stray illegible line or two; a page in an unknown script gives little else.
MIN_ILLEGIBLE_LINES = 5
DAMAGED = "The page could not be read: its content is damaged."
ILLEGIBLE = (
    "Most of the page's text could not be recognised. "
    "OCR reads print in the Latin alphabet, Chinese and Japanese."
)


@dataclass(frozen=True)
class _Contents:
    """`regions` are where OCR should look."""

    sheet: Sheet
    layer: TextLayer
    regions: list[Box]
    comments: list[Run]
    anchors: list[Anchor]

    def page(self, runs: Sequence[Run], asides: Sequence[Sequence[Run]] = ()) -> Page:
        return compose(self.sheet, runs, asides, self.comments, self.anchors)


def read(page: pymupdf.Page) -> PageReading:
    pymupdf.TOOLS.reset_mupdf_warnings()
    contents = _contents(page)
    composed = contents.page(contents.layer.runs)
    # MuPDF carries on past a broken stream, and such a page must not pass for a blank one.
    if not (composed.text or contents.regions) and "error" in pymupdf.TOOLS.mupdf_warnings():
        composed = replace(composed, problem=DAMAGED)
    return PageReading(composed, needs_ocr=bool(contents.regions))


def recognise(page: pymupdf.Page) -> Page:
    from core.documents import ocr  # Most documents never need its models.

    contents = _contents(page)
    layer, doubtful = contents.layer, set(contents.layer.doubtful)
    known = [run.box for run in layer.runs if run not in doubtful]
    results = [ocr.recognise(_picture(page, region), known) for region in contents.regions]
    wrong = _refuted(layer, [run for result in results for run in result.runs])
    kept = [run for run in layer.runs if run not in wrong]
    confirmed = [run.box for run in doubtful - wrong]
    found = [[r for r in result.runs if not covered(r.box, confirmed, 0.3)] for result in results]
    recognised = [run for runs in found for run in runs]
    if wrong or _length(kept) < _length(recognised):  # The layer's order is no guide.
        composed = contents.page(by_position(kept + recognised))
    else:
        composed = contents.page(kept, [by_position(runs) for runs in found])
    illegible = sum(result.illegible for result in results)
    failed = illegible >= max(MIN_ILLEGIBLE_LINES, len(set(kept) - doubtful) + len(recognised))
    return replace(composed, ocr=bool(recognised), problem=ILLEGIBLE if failed else None)


def _contents(page: pymupdf.Page) -> _Contents:
    """Leaves the page unrotated, the frame in which MuPDF gives text and drawings."""
    turn, anchors = page.rotation // 90, list(navigation.links(page))
    if turn:
        page.set_rotation(0)
    sheet = Sheet(page.number + 1, navigation.label(page), page.rect.width, page.rect.height, turn)
    art = artwork.survey(page)
    layer = read_layer(page, art.rules)
    regions = artwork.unread_regions(page, art, layer)
    return _Contents(sheet, layer, regions, list(read_comments(page)), anchors)


def _picture(page: pymupdf.Page, region: Box) -> "Picture":
    from core.documents.ocr import Picture

    size = page.rect.width, page.rect.height
    scale = min(max(OCR_SCALE, MIN_OCR_SIDE / min(size)), math.sqrt(MAX_OCR_PIXELS / area(region)))
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(scale, scale), clip=region)
    rgb = np.frombuffer(pixmap.samples_mv, np.uint8).reshape(pixmap.height, pixmap.width, 3)
    return Picture(rgb[..., ::-1].copy(), (pixmap.x / scale, pixmap.y / scale), scale, size)


def _refuted(layer: TextLayer, recognised: Sequence[Run]) -> set[Run]:
    """The runs of each font where OCR reads other words than the layer has."""
    seen = set(_terms(recognised))
    by_font = defaultdict(list)
    for run in layer.doubtful:
        by_font[run.font].append(run)
    wrong: set[Run] = set()
    for font, runs in by_font.items():
        terms = _terms(runs)
        legible = _length(recognised) > MIN_AGREEMENT * _length(runs)
        agrees = sum(term in seen for term in terms) > MIN_AGREEMENT * len(terms)
        if legible and (font in layer.broken_fonts or not agrees):
            wrong.update(runs)
    return wrong


def _length(runs: Sequence[Run]) -> int:
    return sum(run.length for run in runs)


def _terms(runs: Sequence[Run]) -> list[str]:
    return re.findall(r"[^\W_]{2,}", folded(" ".join(run.text for run in runs)))
