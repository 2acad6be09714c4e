"""Reads one page: its text layer alone, or with OCR of what the layer lacks. Runs in a worker."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pymupdf

from core.documents import artwork, navigation
from core.documents.characters import folded
from core.documents.composing import Sheet, compose
from core.documents.page import Box, Page, PageReading
from core.documents.runs import Run, union
from core.documents.textlayer import read_comments, read_layer

# A doubtful text layer was right after all if OCR sees this share of its words.
MIN_AGREEMENT = 0.35


@dataclass(frozen=True)
class _Contents:
    sheet: Sheet
    runs: list[Run]
    doubtful: list[Run]
    regions: list[Box]
    comments: list[Run]
    links: list[tuple[Box, navigation.Target]]

    def page(self, runs: Sequence[Run], asides: Sequence[Sequence[Run]] = ()) -> Page:
        return compose(self.sheet, runs, asides, self.comments, self.links)


def read(page: pymupdf.Page) -> PageReading:
    contents = _contents(page)
    return PageReading(contents.page(contents.runs), needs_ocr=bool(contents.regions))


def recognise(page: pymupdf.Page) -> Page:
    return read(page).page


def _contents(page: pymupdf.Page) -> _Contents:
    """Leaves the page unrotated, the frame in which MuPDF gives text and drawings."""
    turn = page.rotation // 90
    links = [
        (tuple(pymupdf.Rect(box) * page.derotation_matrix), to)
        for box, to in navigation.links(page)
    ]
    if turn:
        page.set_rotation(0)
    sheet = Sheet(page.number + 1, navigation.label(page), page.rect.width, page.rect.height, turn)
    art = artwork.survey(page)
    layer = read_layer(page, art.rules)
    regions = artwork.unread_regions(page, art, layer.runs)
    if layer.doubtful:
        regions.append(union(run.box for run in layer.doubtful))
    return _Contents(sheet, layer.runs, layer.doubtful, regions, list(read_comments(page)), links)
