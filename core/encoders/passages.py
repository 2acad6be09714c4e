"""A page's words as passages: the units of the text encoder."""

import math
import string
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from core.documents.page import Page
from core.encoders.encoder import Unit
from core.encoders.tokens import well_formed

# About the longest passages that ColBERT is used on; longer ones blur, and attention grows costly.
PASSAGE_TOKENS = 285
# An ellipsis survives; the rest of a dot leader, a rule or unreadable script is not worth encoding.
LONGEST_FILLER = 3
# What a cut gains by falling at such a place, in passage lengths that it may stray to get there.
WORD_PULL, LINE_PULL, PARAGRAPH_PULL = 0.1, 0.2, 0.35


@dataclass(frozen=True, eq=False)
class Passage(Unit):
    """Word pieces. Those at the positions `kept` become patches, with a box and an offset each."""

    ids: NDArray[np.int64]
    kept: NDArray[np.intp]
    boxes: NDArray[np.float32]
    offsets: NDArray[np.int32]


def cut_passages(page: Page, tokenizer: Tokenizer, longest: int) -> list[Passage]:
    """Cut a page into as few near-equal passages as `longest` allows, at natural breaks."""
    pieces = tokenizer.encode(well_formed(page.text), add_special_tokens=False)
    if not pieces.ids or not len(page.spans):
        return []
    ids, spans = np.array(pieces.ids, np.int64), np.array(pieces.offsets, np.int32)
    unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "")
    filler = np.array([_is_punctuation(page.text[start:end]) for start, end in pieces.offsets])
    filler |= ids == unknown
    wanted = ~(filler & (_repeats(ids) >= LONGEST_FILLER))
    ids, spans, filler = ids[wanted], spans[wanted], filler[wanted]
    # Some tokenizers count the space before a word into its first piece, so go by a piece's end.
    words = np.maximum(np.searchsorted(page.spans[:, 0], spans[:, 1]) - 1, 0)
    offsets = np.maximum(spans[:, 0], page.spans[words, 0])
    passages = []
    for start, end in pairwise(_cuts(_pulls(page, offsets, words), longest)):
        rows = start + np.flatnonzero(~filler[start:end])
        if len(rows):
            boxes = page.boxes[words[rows]]
            passages.append(
                Passage(page.number, ids[start:end], rows - start, boxes, offsets[rows])
            )
    return passages


@lru_cache(maxsize=1 << 14)
def _is_punctuation(piece: str) -> bool:
    return all(
        char.isspace() or char in string.punctuation or unicodedata.category(char)[0] == "P"
        for char in piece
    )


def _repeats(ids: NDArray[np.int64]) -> NDArray[np.intp]:
    """How many times each token has just occurred: 7 7 7 2 gives 0 1 2 0."""
    positions = np.arange(len(ids))
    return positions - np.maximum.accumulate(positions * (np.diff(ids, prepend=-1) != 0))


def _pulls(page: Page, offsets: NDArray[np.int32], words: NDArray[np.intp]) -> NDArray[np.float64]:
    """How good a place for a cut lies before each token."""
    pulls = np.append(WORD_PULL * (np.diff(words, prepend=-1) != 0), 0)
    paragraphs = [line.start for above, line in pairwise(page.lines) if line.block != above.block]
    pulls[np.searchsorted(offsets, [line.start for line in page.lines])] = LINE_PULL
    pulls[np.searchsorted(offsets, paragraphs)] = PARAGRAPH_PULL
    return pulls[:-1]


def _cuts(pulls: NDArray[np.float64], longest: int) -> list[int]:
    total = len(pulls)
    cuts = [0]
    for left in range(math.ceil(total / longest), 1, -1):
        start = cuts[-1]
        even = (total - start) / left
        # No earlier than leaves the rest able to fit in the remaining passages.
        places = np.arange(max(start + 1, total - (left - 1) * longest), start + longest + 1)
        cuts.append(int(places[np.argmax(pulls[places] - np.abs(places - start - even) / even)]))
    return [*cuts, total]
