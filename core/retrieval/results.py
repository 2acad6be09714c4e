"""What a search takes and gives. `dataclasses.asdict` of a result is its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.documents.page import Box

# A notice names this many and counts the rest.
NAMED = 3


@dataclass(frozen=True)
class SearchOptions:
    """How to search.

    Attributes:
        docs: display names to search within; empty for the whole library.
        context: False turns off context scoring and nothing else.
        plain: floating-point MaxSim on the stored vectors and nothing else, as in the paper.
    """

    docs: tuple[str, ...] = ()
    k: int = 10
    context: bool = True
    plain: bool = False


@dataclass(frozen=True)
class Highlight:
    """A spot that made the score; `weight` runs from 0 to 1."""

    box: Box
    weight: float


@dataclass(frozen=True)
class Passage:
    """A stretch of a page, `Page.text[start:end]`, and the box around it."""

    start: int
    end: int
    text: str
    box: Box


@dataclass(frozen=True)
class ContextLink:
    """A page in a hit's chain.

    Attributes:
        reason: why it is there, for a reader: "table header", "defines UPS", "previous page".
        words: the question's words that it lent; none for a mere neighbour.
        shares: what it added to the score, for each of `SearchResult.words`.
        passage: the text that lent most; None for a mere neighbour.
    """

    page: int
    label: str
    reason: str
    words: tuple[str, ...]
    shares: tuple[float, ...]
    passage: Passage | None


@dataclass(frozen=True)
class Hit:
    """A page that answers, and why.

    Attributes:
        score: comparable between questions, from 0 to 1.
        section: the enclosing headings, outermost first.
        passages: the page's best segments, best first; none on a page without text.
        shares: what the page itself added to the score, for each of `SearchResult.words`.
        highlights: strongest first.
        context: other pages, strongest lender first, then the neighbours and the window.
        window: the first and last page that were encoded together with this one.
    """

    doc: str
    page: int
    label: str
    score: float
    snippet: str
    section: tuple[str, ...]
    passages: tuple[Passage, ...]
    shares: tuple[float, ...]
    highlights: tuple[Highlight, ...]
    context: tuple[ContextLink, ...]
    window: tuple[int, int]


@dataclass(frozen=True)
class SearchResult:
    """The hits for one question, best first.

    Attributes:
        words: the question's words, in order, without "the", "of" and their like.
        weak: True when even the best hit is unlikely to hold an answer.
        notices: sentences that the reader should see, such as which documents are still indexing.
    """

    query: str
    words: tuple[str, ...]
    hits: tuple[Hit, ...]
    weak: bool
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Patch:
    """A word's box or a grid cell, and how well it matches each of `Heatmap.words`, from 0 to 1.

    `weight` is its strength for the whole question, on the same scale.
    """

    box: Box
    weight: float
    matches: tuple[float, ...]


@dataclass(frozen=True)
class Heatmap:
    """One page against one question. Patches that match nothing are left out."""

    doc: str
    page: int
    words: tuple[str, ...]
    patches: tuple[Patch, ...]


def listed(names: Sequence[str]) -> str:
    """A few of the names, and a count of the rest."""
    more = f" and {len(names) - NAMED} more" if len(names) > NAMED else ""
    return ", ".join(names[:NAMED]) + more
