"""Replies that are not one of the library's own results as it stands."""

from dataclasses import dataclass

from core.answering.answer import Answer, Citation
from core.documents.page import Box
from core.retrieval.results import SearchResult


@dataclass(frozen=True)
class _Written:
    answer: str
    citations: tuple[Citation, ...]
    model: str | None
    notice: str | None
    done: bool


@dataclass(frozen=True)
class FinishedAnswer(SearchResult, _Written):
    """An answer, beside the keys of the search behind it. `model` is null for a quoted one."""

    @classmethod
    def of(cls, answer: Answer) -> "FinishedAnswer":
        written = answer.text, answer.citations, answer.model, answer.notice, answer.done
        return cls(*written, **vars(answer.result))


@dataclass(frozen=True)
class AnswerLine:
    """The whole answer so far.

    Only the first line has `result`, which dwarfs the rest. If the answer cannot be finished, the
    last line has `failed` set and the cause in `notice`.
    """

    text: str
    citations: tuple[Citation, ...]
    result: SearchResult | None
    model: str | None
    notice: str | None
    done: bool
    failed: bool = False


@dataclass(frozen=True)
class Word:
    """A word, with the space that follows it."""

    text: str
    box: Box


@dataclass(frozen=True)
class PageText:
    """What was read from a page. `problem` says why it could not be read, if so."""

    label: str
    text: str
    problem: str | None
    words: tuple[Word, ...]
