"""What `ask` gives."""

from dataclasses import dataclass

from core.documents.page import Box
from core.retrieval.results import SearchResult


@dataclass(frozen=True)
class Citation:
    """Words that really stand on a page. `[number]` marks it in the answer's text."""

    number: int
    doc: str
    page: int
    label: str
    quote: str
    boxes: tuple[Box, ...]


@dataclass(frozen=True)
class Turn:
    """An earlier question and its answer, which a follow-up may refer to."""

    question: str
    answer: str


@dataclass(frozen=True)
class Answer:
    """An answer, or as much of it as has been written so far.

    Attributes:
        text: plain text, never markup.
        model: the model that wrote it; None when it is quoted from the pages.
        notice: what the reader should know: the evidence is weak, or why the endpoint failed.
        done: False while more text is to come.
    """

    text: str
    citations: tuple[Citation, ...]
    result: SearchResult
    model: str | None = None
    notice: str | None = None
    done: bool = True
