"""Words and runs of words: what the text layer and OCR both produce, and layout arranges."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from core.documents.characters import CJK, CJK_OR_STRETCH, SOFT_HYPHEN, UNMAPPED, clean
from core.documents.page import Box

# Gaps, in ems. Under the first, two pieces are one word; over the second, they are two cells.
WORD_GAP = 0.12
CELL_GAP = 0.85


@dataclass(slots=True)
class Word:
    """`box` is in points on the unrotated page; `left` and `right` are in its run's frame.

    `spaced` says that a space is known to come before it. Otherwise the gap decides.
    """

    text: str
    box: Box
    left: float
    right: float
    spaced: bool = False


@dataclass(slots=True, eq=False)
class Run:
    """Words that follow one another on a baseline with no wide gap.

    The run reads `turn` quarter turns clockwise from left-to-right. Its edges are measured in its
    own frame: on the page turned so that it reads upright.
    """

    words: list[Word]
    top: float
    bottom: float
    size: float
    turn: int = 0
    bold: bool = False
    mono: bool = False
    font: str = ""
    mirrored: bool = False
    left: float = field(init=False)
    right: float = field(init=False)

    def __post_init__(self) -> None:
        self.left = min(word.left for word in self.words)
        self.right = max(word.right for word in self.words)

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def text(self) -> str:
        return " ".join([word.text for word in self.words])

    @property
    def length(self) -> int:
        return sum([len(word.text) for word in self.words])

    @property
    def box(self) -> Box:
        return union(word.box for word in self.words)

    def level_with(self, other: "Run") -> bool:
        return abs(self.middle - other.middle) < 0.5 * max(self.size, other.size)


def union(boxes: Iterable[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def intersection(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def covered(box: Box, others: Iterable[Box], share: float) -> bool:
    """Whether `others` lie over more than `share` of `box`."""
    return sum(area(intersection(box, other)) for other in others) > share * area(box)


def split_at_gaps(run: Run, ems: float) -> list[Run]:
    words = run.words
    cuts = [i for i, (a, b) in enumerate(pairwise(words), 1) if b.left - a.right > ems * run.size]
    if not cuts:
        return [run]
    return [replace(run, words=words[start:end]) for start, end in pairwise([0, *cuts, len(words)])]


def upright(box: Box, turn: int, width: float, height: float) -> Box:
    """A box of a `width` by `height` page, after turning the page so that `turn` reads upright."""
    x0, y0, x1, y1 = box
    match turn % 4:
        case 1:
            return y0, width - x1, y1, width - x0
        case 2:
            return width - x1, height - y1, width - x0, height - y0
        case 3:
            return height - y1, x0, height - y0, x1
    return box


def tidy(word: Word, turn: int) -> list[Word]:
    """The word cleaned, and cut into its CJK characters, which share its box by their widths."""
    if word.text.isascii() and word.text.isprintable() and " " not in word.text:
        return [word]
    # Symbol fonts give bullets private or unmapped codes.
    text = "•" if UNMAPPED.fullmatch(word.text) else clean(word.text)
    if text and word.text.endswith(SOFT_HYPHEN):
        text += "-"
    pieces = list(CJK_OR_STRETCH.finditer(text))
    widths = [2 if CJK.match(piece[0]) else len(piece[0]) for piece in pieces]
    words, done, total = [], 0, sum(widths)
    for piece, width in zip(pieces, widths, strict=True):
        part = _part(word, piece[0], done / total, (done + width) / total, turn)
        part.spaced = text[piece.start() - 1] == " " if done else word.spaced
        words.append(part)
        done += width
    return words


def _part(word: Word, text: str, start: float, end: float, turn: int) -> Word:
    box, axis, length = list(word.box), turn % 2, word.right - word.left
    low, extent = box[axis], box[axis + 2] - box[axis]
    near, far = (start, end) if turn < 2 else (1 - end, 1 - start)
    box[axis], box[axis + 2] = low + near * extent, low + far * extent
    x0, y0, x1, y1 = box
    left, right = word.left + start * length, word.left + end * length
    return Word(text, (x0, y0, x1, y1), left, right)
