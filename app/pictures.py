"""A page with its heatmap drawn in, for wherever there is no browser to lay it over the page."""

import io
from typing import TYPE_CHECKING, Literal

import numpy as np
from PIL import Image, ImageChops, ImageDraw

if TYPE_CHECKING:
    from app.source import Source

# Small print on an A4 page can still be read.
USUAL_WIDTH = 1200
# Enough to keep both of the viewer's workers drawing while other pictures are being saved.
AT_ONCE = 4

# The look of `.heat` in the screen's paper.css: yellow to orange, and solid well short of the top.
_LOW, _HIGH = np.array([0xFF, 0xE4, 0x5C]), np.array([0xF5, 0x8A, 0x1F])
_GAIN, _OPACITY = 1.4, 0.8
# Neither squeezes out the last byte, which would take longer than drawing the page.
_SAVING = {"JPEG": {"quality": 88}, "PNG": {"compress_level": 3}}


def heated_page(
    source: "Source",
    query: str,
    doc: str,
    page: int,
    width: int = USUAL_WIDTH,
    kind: Literal["JPEG", "PNG"] = "JPEG",
) -> bytes:
    """The page as if marked with a highlighter where it matches the question."""
    patches = source.heatmap(query, doc, page).patches
    paper = Image.open(io.BytesIO(source.render(doc, page, width))).convert("RGB")
    ink = Image.new("RGB", paper.size, "white")
    pen = ImageDraw.Draw(ink)
    for patch in sorted(patches, key=lambda patch: patch.weight):
        corners = np.sort(np.reshape(patch.box, (2, 2)), axis=0) * paper.size
        pen.rectangle(corners.ravel().tolist(), _colour(patch.weight))
    saved = io.BytesIO()
    ImageChops.multiply(paper, ink).save(saved, kind, **_SAVING[kind])
    return saved.getvalue()


def _colour(heat: float) -> tuple[int, ...]:
    tint = _LOW + (_HIGH - _LOW) * heat**2
    return tuple(map(round, 255 + (tint - 255) * min(1, heat * _GAIN) * _OPACITY))
