"""Names that a document uses on a few pages, by which one page takes up another's subject."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.retrieval.structure.segments import Kind, Segment
from core.retrieval.terms import FUNCTION_WORDS, IDENTIFIER

# A name on more pages than this leads everywhere.
MOST_PAGES = 12

_TOKEN = re.compile(r"[^\W\d]\w*(?:[-.]\w+)*")
# A word set apart: alone on a line or in a first cell, quoted, bracketed or called like a function.
_SET_APART = re.compile(
    r"^([\w.-]+)(?:\t|$)|[\[‘'\"“`<]([\w.-]+)[]’'\"”`>=]|(?<![\w.])([\w.]++)\(", re.MULTILINE
)
_CAPITALISED = re.compile(r"[A-Z](?<=[a-z,] .)[\w-]+")


@dataclass(frozen=True, eq=False)
class Names:
    """Every mention, sorted by name: segment `segments[i]` holds `texts[names[i]]`.

    Attributes:
        pages: for each name, how many pages hold it.
    """

    texts: list[str]
    pages: NDArray[np.int32]
    names: NDArray[np.int32]
    segments: NDArray[np.int32]


def find_names(segments: Sequence[Segment]) -> Names:
    """A word is a name if the document anywhere writes it like one."""
    holders = defaultdict(list)
    marked: dict[str, str] = {}
    for index, segment in enumerate(segments):
        if segment.kind > Kind.FOOTNOTE:
            continue
        tokens = dict.fromkeys(_TOKEN.findall(segment.text))
        for key in {token.lower() for token in tokens}:
            holders[key].append(index)
        short_heading = segment.kind == Kind.HEADING and len(tokens) <= 2
        names = [token for token in tokens if short_heading or _is_coined(token)]
        names += ["".join(found) for found in _SET_APART.findall(segment.text)]
        for name in names + _CAPITALISED.findall(segment.text):
            marked.setdefault(name.lower(), name)
    counts = {key: len({segments[i].page for i in holders[key]}) for key in marked}
    kept = [
        key
        for key, count in counts.items()
        if 2 <= count <= MOST_PAGES and len(key) > 2 and key not in FUNCTION_WORDS
    ]
    return Names(
        texts=[marked[key] for key in kept],
        pages=np.array([counts[key] for key in kept], np.int32),
        names=np.repeat(np.arange(len(kept), dtype=np.int32), [len(holders[key]) for key in kept]),
        segments=np.array([index for key in kept for index in holders[key]], np.int32),
    )


def _is_coined(token: str) -> bool:
    plain = token.isalpha() and token.islower()  # Most are, and this is far quicker to ask.
    return not plain and bool("-" in token or IDENTIFIER.search(token))
