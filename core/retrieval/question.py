"""Reads a question: its words, what must match letter for letter, and what it points to."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from core.retrieval.terms import FUNCTION_WORDS, IDENTIFIER, LABEL, UNSPACED, joined_terms, phrase

_WORD = re.compile(r"(?:--?|[%$\\@#.](?=[^\W\d]))?\w(?:[^\s,;]*[\w\u0300-\u0dff])?[+#]*")
_NON_LATIN = re.compile("[\u0370-\u03ff]{2}|[\u0400-\u1dff\u3040-\ud7af]")
_POSSESSIVE = re.compile(r"['’]s$")
_QUOTED = re.compile(r'"[^"]+"|“[^”]+”|„[^“]+“|«[^»]+»|「[^」]+」')
# A clause that picks a thing out by a fact: "the driver that ...", "the tool used for ...".
_DESCRIPTION = re.compile(
    r"(?<=\w\w)(?<!\b(?:in|on|at|by|to|of|so|is|be))(?<!\b(?:for|are|was))(?<!\b(?:with|from|were))"
    r" (?:(?:that|which|who|whom|whose|where)\b"
    r"|(?:\w{2,}ed|made|built|given|shown|known|written|kept|sold)"
    r" (?:as|at|by|for|from|in|on|to|under|up|with)\b)"
    r".*?(?=, (?:\w+ )?(?:what|which|who|how|why|where|when)\b|\?|$)",
    re.IGNORECASE | re.DOTALL,
)
_PAGE = re.compile(
    r"\b(?:pages?|slides?|p\.)[ (]*(\d{1,5}"
    r"(?:(?:, | and | or |[-–]| to (?:page |slide )?)\d{1,5})*)\b"
    r"|\b(\d{1,5})(?:st|nd|rd|th) (?:page|slide)\b"
    r"|\b(cover|title|front|first|second|third|last) (?:page|slide)\b",
    re.IGNORECASE,
)
_SPAN = re.compile(r"(\d+)(?:(?:[-–]| to \D*)(\d+))?")
_PLACES = {"cover": 1, "title": 1, "front": 1, "first": 1, "second": 2, "third": 3, "last": -1}
# "...? Answer in millions." says how to answer, and nothing about where the answer stands.
_INSTRUCTION = re.compile(
    r"(?<=[?.])\s*(?:Please |Directly |Just |Only )?"
    r"(?:Answer|Format|Give|Provide|Reply|Represent|Respond|Return|Round|Write|Your answer)\b[^?]*$"
)


@dataclass(frozen=True)
class Word:
    """`Question.text[start:end]`."""

    text: str
    start: int
    end: int

    @property
    def is_identifier(self) -> bool:
        return bool(IDENTIFIER.search(self.text))

    @property
    def is_non_latin(self) -> bool:
        """Whether it is a word of another script. A lone Greek letter is a symbol."""
        return bool(_NON_LATIN.search(self.text))


@dataclass(frozen=True)
class Keyword:
    """Something to find letter for letter, in any of its `spellings`, for some of the words."""

    spellings: tuple[tuple[str, ...], ...]
    words: tuple[int, ...]


@dataclass(frozen=True)
class Question:
    """`words` leave out function words, unless there is nothing else."""

    text: str
    words: tuple[Word, ...]

    @cached_property
    def keywords(self) -> list[list[Keyword]]:
        """Each word as keywords: itself, or its pairs of characters in a script without spaces."""
        return [
            [Keyword(spellings, (i,)) for spellings in _spellings(word.text)]
            for i, word in enumerate(self.words)
        ]

    def quotations(self) -> list[Keyword]:
        """The "quoted phrases", and numbered parts such as Table 7."""
        return [
            Keyword((terms,), tuple(self.words_within(*found.span())))
            for pattern in (_QUOTED, LABEL)
            for found in pattern.finditer(self.text)
            if (terms := phrase(found[0]))
        ]

    def verbatim(self) -> Keyword:
        """All of it, as one phrase."""
        return Keyword((phrase(self.text),), tuple(range(len(self.words))))

    def description(self) -> tuple[int, int]:
        """The span that picks something out by a fact, which may stand on a far page; or 0, 0."""
        found = _DESCRIPTION.search(self.text)
        return found.span() if found else (0, 0)

    def pages(self) -> list[tuple[int, int]]:
        """The runs of pages that it names: "pages 7-9 or the last slide" gives (7, 9), (-1, -1)."""
        runs = []
        for numbers, ordinal, place in _PAGE.findall(self.text):
            runs += [(int(a), int(b or a)) for a, b in _SPAN.findall(numbers + ordinal)]
            if place:
                runs.append((_PLACES[place.lower()],) * 2)
        return runs

    def words_within(self, start: int, end: int) -> list[int]:
        return [i for i, word in enumerate(self.words) if word.start < end and start < word.end]


def _spellings(word: str) -> list[tuple[tuple[str, ...], ...]]:
    terms = phrase(word)
    if UNSPACED.search(word) and len(terms) > 2:
        return [(pair,) for pair in pairwise(terms)]
    return [(terms, *((joined,) for joined in joined_terms(word)))] if terms else []


def read_question(text: str) -> Question:
    text = _INSTRUCTION.sub("", text)
    every = [Word(_POSSESSIVE.sub("", found[0]), *found.span()) for found in _WORD.finditer(text)]
    # "IT" and "US" are names, but "I" and "A" are not.
    content = [
        word
        for word in every
        if word.text.lower() not in FUNCTION_WORDS
        or (word.text[1:].isupper() and not text.isupper())
    ]
    return Question(text, tuple(content or every))
