"""A page as the rest of the program sees it, whether its words came from a text layer or OCR."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # A command that only asks a server needs `Box`, and no NumPy.
    import numpy as np
    from numpy.typing import NDArray

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1 in fractions of the page."""


# Tuples, because a document has tens of thousands, each of them pickled, stored and read back.
class Line(NamedTuple):
    """A printed line, or a whole table row: `Page.text[start:end]`.

    `box` is measured on the page turned so that its text reads upright, which is the frame that
    layout rules need. Lines of one paragraph share a `block`.
    """

    start: int
    end: int
    box: Box
    size: float
    bold: bool
    mono: bool
    block: int


class Link(NamedTuple):
    """`Page.text[start:end]` links to a spot `top` of the way down another `page`."""

    start: int
    end: int
    page: int
    top: float


@dataclass(frozen=True, slots=True)
class OutlineEntry:
    """A bookmark. `level` starts at 1; `top` is None where the file names only the page."""

    level: int
    title: str
    page: int
    top: float | None


@dataclass(frozen=True, eq=False)
class Page:
    """The words of one page, in reading order.

    In `text`, a space parts words, a tab parts the cells of a row and a newline parts lines.
    Nothing parts the halves of a word that a line end broke, or CJK characters: each is a word of
    its own, with its own box.

    Attributes:
        number: 1-based position in the file.
        label: the printed page number, or `number` as text.
        width, height: points, as displayed.
        spans: (words, 2) start and end of each word in `text`, ascending.
        boxes: (words, 4) each word's box on the page as displayed.
        ocr: whether any word came from OCR.
        problem: why the page could not be read, if so.
    """

    number: int
    label: str
    width: float
    height: float
    text: str
    spans: "NDArray[np.int32]"
    boxes: "NDArray[np.float32]"
    lines: tuple[Line, ...] = ()
    links: tuple[Link, ...] = ()
    ocr: bool = False
    problem: str | None = None

    def words_in(self, start: int, end: int) -> slice:
        """The rows of `spans` and `boxes` that overlap `text[start:end]`."""
        first = self.spans[:, 1].searchsorted(start, side="right")
        return slice(int(first), int(self.spans[:, 0].searchsorted(end)))


@dataclass(frozen=True)
class PageReading:
    """A page's text layer, and whether OCR is likely to find words that the layer lacks."""

    page: Page
    needs_ocr: bool
