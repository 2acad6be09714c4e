"""Finds the parts of a page that may show words which its text layer lacks. Runs in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass

import pymupdf

from core.documents.page import Box
from core.documents.runs import area, intersection, union
from core.documents.textlayer import TextLayer

# Smaller pictures are logos and icons. A share of the page, and points.
MIN_PICTURE_SHARE = 0.05
MIN_PICTURE_SIDE = 40
# A picture with this share of it under real text is a background, or a scan already read.
BACKGROUND_COVER = 0.04
# A letter drawn as a shape has about 20 segments, so this is a short sentence; a logo has fewer.
MIN_OUTLINE_SEGMENTS = 900
MIN_LETTER_SEGMENTS = 10
MAX_LETTER_HEIGHT = 60
# With fewer letters than this, a page has at most a header or a stamp, and any ink may be text.
NEARLY_WORDLESS = 20


@dataclass(frozen=True)
class Artwork:
    """Boxes of what a page draws besides text: pictures, shapes and short thin rules."""

    pictures: list[Box]
    shapes: list[Box]
    rules: list[Box]


def survey(page: pymupdf.Page) -> Artwork:
    art = Artwork([], [], [])
    bounds = tuple(page.rect)
    for kind, box in page.get_bboxlog():
        width, height = box[2] - box[0], box[3] - box[1]
        if kind.endswith("text"):
            continue
        if height < 1.5 < width < 20:
            art.rules.append(box)
        elif kind in ("fill-image", "fill-imgmask"):
            art.pictures.append(intersection(box, bounds))
        elif kind.endswith("-path") and min(width, height) > 1.5:
            art.shapes.append(box)
    return art


def unread_regions(page: pymupdf.Page, art: Artwork, layer: TextLayer) -> list[Box]:
    """Where OCR is worth its second: pictures with little text on them, outlines and nonsense."""
    bounds, runs = tuple(page.rect), layer.runs
    if (art.pictures or art.shapes) and sum(run.length for run in runs) < NEARLY_WORDLESS:
        return [bounds]
    regions = []
    for box in _assembled(art.pictures):
        side = min(box[2] - box[0], box[3] - box[1])
        if area(box) > MIN_PICTURE_SHARE * area(bounds) and side > MIN_PICTURE_SIDE:
            cover = sum(area(intersection(box, run.box)) for run in runs)
            if cover < BACKGROUND_COVER * area(box):
                regions.append(box)
    if art.shapes and (letters := _outlined_letters(page)):
        regions.append(union(letters))
    if layer.doubtful_boxes:
        regions.append(union(layer.doubtful_boxes))
    padded = [(x0 - 4, y0 - 4, x1 + 4, y1 + 4) for x0, y0, x1, y1 in regions]
    return [box for box in (intersection(box, bounds) for box in _disjoint(padded)) if area(box)]


def _disjoint(boxes: Sequence[Box]) -> list[Box]:
    """Boxes that overlap become one, so that nothing is read twice."""
    merged: list[Box] = []
    for box in boxes:
        while touching := [other for other in merged if area(intersection(box, other))]:
            merged = [other for other in merged if other not in touching]
            box = union([box, *touching])
        merged.append(box)
    return merged


def _assembled(pictures: Sequence[Box]) -> list[Box]:
    """Scanners and printer drivers cut one picture into strips or tiles."""
    wholes: list[Box] = []
    for box in pictures:
        grown = box[0] - 1, box[1] - 1, box[2] + 1, box[3] + 1
        if wholes and area(intersection(grown, last := wholes[-1])):
            inside = area(intersection(box, last)) > area(box) / 2
            if not inside:
                wholes[-1] = union([last, box])
                continue
        wholes.append(box)
    return wholes


def _outlined_letters(page: pymupdf.Page) -> list[Box]:
    letters, segments = [], 0
    for path in page.get_cdrawings():
        x0, y0, x1, y1 = path["rect"]
        items = path["items"]
        if "f" not in path["type"] or len(items) < MIN_LETTER_SEGMENTS:
            continue
        # Letters mix curves and straight strokes. Plots and maps use one or the other.
        curves = sum(item[0] == "c" for item in items)
        small = min(x1 - x0, y1 - y0) < MAX_LETTER_HEIGHT
        if 0 < curves < len(items) and (small or len(items) > MIN_OUTLINE_SEGMENTS):
            letters.append(path["rect"])
            segments += len(items)
    return letters if segments > MIN_OUTLINE_SEGMENTS else []
