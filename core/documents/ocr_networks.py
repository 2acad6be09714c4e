"""The two networks in RapidOCR's wheel: one finds lines, the other reads one. Runs in a worker."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rapidocr
from numpy.typing import NDArray
from onnxruntime import GraphOptimizationLevel, InferenceSession
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from core.encoders.graphs import FULL_RANGE, kept_graph, open_graph, weight_limit

# The reader takes lines of this height, and gives a letter or a blank for each step along them.
LINE_PIXELS, STEP_PIXELS = 48, 8
# A shorter line is padded to this width.
MIN_WIDTH = 160
# Raise it with any change to `ocr_graph`, so that kept graphs are rebuilt.
GRAPH_VERSION = 1

_outlines = DBPostProcess(box_thresh=0.5, max_candidates=4000, unclip_ratio=1.6, use_dilation=True)


@dataclass(frozen=True)
class Reading:
    """`places` has the middle of each character but spaces, as a share of the line's length."""

    text: str
    confidence: float
    places: Sequence[float]


def find_lines(pixels: NDArray[Any]) -> NDArray[Any]:
    """(lines, 4, 2) corners, in a picture whose sides are multiples of 32."""
    return _outlines(_run("det", _scaled(pixels)), pixels.shape[:2])[0]


def read_line(pixels: NDArray[Any]) -> Reading:
    # Narrowing a line would save a fifth of the time, and lose spaces and doubled digits.
    width = math.ceil(pixels.shape[1] * LINE_PIXELS / pixels.shape[0])
    line = _scaled(cv2.resize(pixels, (width, LINE_PIXELS)))
    padding = max(MIN_WIDTH - width, -width % STEP_PIXELS)
    (odds,) = _run("rec", np.pad(line, ((0, 0), (0, padding), (0, 0))))
    best = odds.argmax(axis=1)
    steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    letters = [_alphabet()[index] for index in best[steps]]
    printed = np.array([not letter.isspace() for letter in letters], bool)
    if not printed.any():
        return Reading("", 0.0, [])
    places = (steps[printed] + 0.5) * STEP_PIXELS / width
    return Reading("".join(letters), float(odds[steps, best[steps]].mean()), places.tolist())


def model_file(task: str) -> Path:
    """`task` is "det" for the network that finds lines, and "rec" for the one that reads."""
    return Path(rapidocr.__file__).parent / "models" / f"PP-OCRv6_{task}_small.onnx"


def _scaled(pixels: NDArray[Any]) -> NDArray[np.float32]:
    return pixels * np.float32(2 / 255) - np.float32(1)


def _run(task: str, picture: NDArray[np.float32]) -> NDArray[np.float32]:
    network = _network(task)
    return network.run(None, {network.get_inputs()[0].name: picture.transpose(2, 0, 1)[None]})[0]


@cache
def _network(task: str) -> InferenceSession:
    file, level = model_file(task), GraphOptimizationLevel.ORT_ENABLE_ALL
    if weight_limit() < FULL_RANGE:  # With 7-bit weights it misreads small print far more often.
        return open_graph(file, level)

    def build() -> bytes:
        from core.documents.ocr_graph import in_8_bits

        return in_8_bits(file)

    key = f"{GRAPH_VERSION} {file.name} {version('rapidocr')} {version('onnxruntime')}"
    return kept_graph(key, build, level)


@cache
def _alphabet() -> list[str]:
    """The first stands for a blank step."""
    return ["", *_network("rec").get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
