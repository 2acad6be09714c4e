"""Reads the words in a picture, whichever way up they are. Runs in a worker."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from core.documents.characters import CJK_OR_STRETCH
from core.documents.ocr_networks import Reading, find_lines, read_line
from core.documents.page import Box
from core.documents.runs import Run, Word, covered, split_at_gaps, tidy, upright

Pixels = NDArray[np.uint8]
Quad = NDArray[Any]
"""(4, 2) corners of a line, clockwise from the top left of its first letter."""

# Lines are found in a reduced copy, as that step's cost goes by pixels, and read in the original.
# The copy is enlarged only if the lines in it turn out thinner than MIN_LINE_PIXELS.
DETECTION_SCALE = 0.55
DETECTION_PIXELS = 900_000
MAX_DETECTION_PIXELS = 4_000_000
MIN_LINE_PIXELS = 11
MIN_CONFIDENCE = 0.7
SPARSE_CONFIDENCE = 0.88
# A box this many times as long as high is a line of text, and not some detail of a photograph.
MIN_LINE_SHAPE = 4
# Text read this surely is not upside down, so the other way up need not be tried.
SURE = 0.95
ORIENTATION_SAMPLE = 3
# A box this much longer than it is wide shows which way its text runs.
ELONGATED = 1.6
# The detector pads its boxes: letters are this share of a box's height.
SIZE_SHARE = 0.75
SIZE_NOISE = 0.25
# Grey levels from the paper's that count as ink, and pixels of paper left around the ink.
INK_CONTRAST = 20
PADDING = 48
# In ems. A word's edges are only known to half a letter, so a cell's gap must be wide.
CELL_GAP = 1.6


@dataclass(frozen=True)
class Picture:
    """Part of a page of `size` points, drawn from `origin` at `scale` pixels a point."""

    pixels: Pixels
    origin: tuple[float, float]
    scale: float
    size: tuple[float, float]


@dataclass(frozen=True)
class Recognition:
    """`illegible` counts the lines that were found but could not be read."""

    runs: list[Run]
    illegible: int


def recognise(picture: Picture, known: Sequence[Box]) -> Recognition:
    """The lines in a picture, leaving out whatever lies in the `known` boxes of the page."""
    quads = [quad for quad in _detect(picture.pixels) if not _is_known(picture, quad, known, 0.7)]
    if not quads:
        return Recognition([], 0)
    lines = _read_upright(picture.pixels, quads)
    legible = [(quad, line) for quad, line in lines if _legible(quad, line)]
    skew = _skew([quad for quad, _ in legible]) if legible else 0.0
    runs = [run for quad, line in legible for run in _runs(picture, quad, line, skew, known)]
    lost = sum(_length(q) > MIN_LINE_SHAPE * _height(q) and not _legible(q, r) for q, r in lines)
    return Recognition(_evenly_sized(runs), lost)


def _legible(quad: Quad, line: Reading) -> bool:
    """Of a script that it lacks, the model reads a few look-alike letters, fairly confidently."""
    sparse = len(line.places) < _length(quad) / _height(quad) - 1
    return line.confidence >= (SPARSE_CONFIDENCE if sparse else MIN_CONFIDENCE)


def _evenly_sized(runs: list[Run]) -> list[Run]:
    """A box's height depends on its letters, so lines near the usual size are given that size."""
    sizes = [run.size for run in runs for _ in run.words]
    usual = float(np.median(sizes)) if sizes else 0.0
    for run in runs:
        if abs(run.size - usual) < SIZE_NOISE * usual:
            run.top, run.bottom, run.size = run.middle - usual / 2, run.middle + usual / 2, usual
    return runs


def _detect(pixels: Pixels) -> list[Quad]:
    """Boxes around lines. The detector misses a few words on an empty page, so crop to the ink."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    paper = float(np.median(grey[::16, ::16]))
    ink = cv2.inRange(grey, paper - INK_CONTRAST, paper + INK_CONTRAST) == 0
    x, y, width, height = cv2.boundingRect(ink.view(np.uint8))
    if min(width, height) < 8:
        return []
    x, y, size = max(x - PADDING, 0), max(y - PADDING, 0), width * height
    inked = pixels[y : y + height + 2 * PADDING, x : x + width + 2 * PADDING]
    scale = min(DETECTION_SCALE, math.sqrt(DETECTION_PIXELS / size))
    quads = _detect_at(inked, scale)
    thin = np.percentile([min(_length(q), _height(q)) for q in quads], 40) if quads else 0
    # Finding nothing on a huge page may mean that its print is too small to see.
    wanted = 1.4 * MIN_LINE_PIXELS / thin if quads else DETECTION_SCALE / 1.5
    finer = min(1, wanted, math.sqrt(MAX_DETECTION_PIXELS / size))
    too_thin = thin * scale < MIN_LINE_PIXELS and finer > 1.25 * scale
    if _mostly_tall(quads):  # It draws looser boxes around sideways lines.
        turned = _detect_at(np.rot90(inked).copy(), finer if too_thin else scale)
        quads = [np.roll(q[:, ::-1] * [-1, 1] + [inked.shape[1], 0], 1, axis=0) for q in turned]
    elif too_thin:
        quads = _detect_at(inked, finer)
    return [(quad + np.array([x, y])).astype(np.float32) for quad in quads]


def _detect_at(pixels: Pixels, scale: float) -> list[Quad]:
    height, width = pixels.shape[:2]
    # The network takes multiples of 32.
    size = [32 * max(1, round(side * scale / 32)) for side in (width, height)]
    reduced = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    back = np.array([width / size[0], height / size[1]], np.float32)
    return [np.array(box, np.float32) * back for box in find_lines(reduced)]


def _read_upright(pixels: Pixels, quads: Sequence[Quad]) -> list[tuple[Quad, Reading]]:
    """Each line with its corners in reading order.

    A box's shape tells across from down. Reading the longest few both ways tells the rest.
    """
    # A lone digit is taller than it is wide, so going against the page's direction takes more.
    limit = 1 / ELONGATED if _mostly_tall(quads) else ELONGATED
    groups: tuple[list[Quad], list[Quad]] = [], []
    for quad in quads:
        tall = _height(quad) > limit * _length(quad)
        groups[tall].append(np.roll(quad, -1, axis=0) if tall else quad)
    lines = []
    for group in groups:
        group.sort(key=_length, reverse=True)
        sample = [(quad, _read(pixels, quad)) for quad in group[:ORIENTATION_SAMPLE]]
        if sample and _confidence(sample) < SURE:
            flipped = [np.roll(quad, 2, axis=0) for quad in group]
            other = [(quad, _read(pixels, quad)) for quad in flipped[:ORIENTATION_SAMPLE]]
            if _confidence(other) > _confidence(sample) + 0.05:
                group, sample = flipped, other
        lines += sample + [(quad, _read(pixels, quad)) for quad in group[ORIENTATION_SAMPLE:]]
    return lines


def _mostly_tall(quads: Sequence[Quad]) -> bool:
    across = sum(_length(q) for q in quads if _length(q) > ELONGATED * _height(q))
    return across < sum(_height(q) for q in quads if _height(q) > ELONGATED * _length(q))


def _confidence(lines: Sequence[tuple[Quad, Reading]]) -> float:
    return sum(line.confidence for _, line in lines) / len(lines)


def _read(pixels: Pixels, quad: Quad) -> Reading:
    length, height = _length(quad), _height(quad)
    straight = np.array([[0, 0], [length, 0], [length, height], [0, height]], np.float32)
    size = max(round(length), 1), max(round(height), 1)
    transform = cv2.getPerspectiveTransform(quad, straight)
    return read_line(cv2.warpPerspective(pixels, transform, size, borderMode=cv2.BORDER_REPLICATE))


def _skew(quads: Sequence[Quad]) -> float:
    """The angle by which the long lines miss the nearest quarter turn."""
    longest = sorted(quads, key=_length)[-(len(quads) // 3 + 1) :]
    return float(np.median([math.remainder(_angle(quad), math.pi / 2) for quad in longest]))


def _runs(
    picture: Picture, quad: Quad, line: Reading, skew: float, known: Sequence[Box]
) -> list[Run]:
    """Words keep their true boxes, while layout gets the page with its skew taken out."""
    turn = round(_angle(quad) / (math.pi / 2)) % 4
    centre = np.array(picture.size) / 2
    rotation = np.array([[math.cos(skew), -math.sin(skew)], [math.sin(skew), math.cos(skew)]])

    def level(part: Quad) -> Box:
        straightened = (_on_page(picture, part) - centre) @ rotation + centre
        return upright(_bounds(straightened), turn, *picture.size)

    words: list[Word] = []
    half = float(np.median(np.diff(line.places))) / 2 if len(line.places) > 1 else 0.5
    places = iter(line.places)
    for spaced_word in line.text.split():
        for index, text in enumerate(CJK_OR_STRETCH.findall(spaced_word)):
            own = [next(places) for _ in text]
            start, end = max(own[0] - half, 0), min(own[-1] + half, 1)
            along = np.array([[start], [end], [end], [start]], np.float32)
            part = quad[[0, 0, 3, 3]] * (1 - along) + quad[[1, 1, 2, 2]] * along
            if not _is_known(picture, part, known, 0.3):
                left, _, right, _ = level(part)
                word = Word(text, _bounds(_on_page(picture, part)), left, right, not index)
                words += tidy(word, turn)
    _, top, _, bottom = level(quad)
    size = SIZE_SHARE * _height(quad) / picture.scale
    top = (top + bottom - size) / 2
    return split_at_gaps(Run(words, top, top + size, size, turn), CELL_GAP) if words else []


def _is_known(picture: Picture, quad: Quad, known: Sequence[Box], share: float) -> bool:
    x0, y0, x1, y1 = _bounds(_on_page(picture, quad))
    # Without the detector's padding.
    inset = (1 - SIZE_SHARE) * min(x1 - x0, y1 - y0)
    return covered((x0 + inset, y0 + inset, x1 - inset, y1 - inset), known, share)


def _on_page(picture: Picture, quad: Quad) -> Quad:
    return quad / picture.scale + np.array(picture.origin, np.float32)


def _bounds(points: Quad) -> Box:
    (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return x0, y0, x1, y1


def _length(quad: Quad) -> float:
    return math.dist(quad[0], quad[1])


def _height(quad: Quad) -> float:
    return math.dist(quad[0], quad[3])


def _angle(quad: Quad) -> float:
    dx, dy = quad[1] - quad[0]
    return math.atan2(dy, dx)
