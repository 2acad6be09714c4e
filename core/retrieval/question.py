"""Reads a question: its words, which of them must match letter for letter, and what is asked."""

import re
from dataclasses import dataclass

from core.retrieval.terms import FUNCTION_WORDS, UNSPACED, joined_terms, phrase

_WORD = re.compile(r"(?:--?|[%$\\@#.](?=[^\W\d]))?\w(?:\S*[\w\u0300-\u0dff])?[+#]*")
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”|«([^»]+)»|「([^」]+)」')
_IDENTIFIER = re.compile(r"^[-%$\\@#.]|_|[a-z][A-Z]|[^\W\d]-?\d|\d[^\W\d]|\w[./]\w")


@dataclass(frozen=True)
class Word:
    """`Question.text[start:end]`."""

    text: str
    start: int
    end: int

    @property
    def is_identifier(self) -> bool:
        """E-204, ATmega32U4, --no-pack, max_size, 4.2.1"""
        return bool(_IDENTIFIER.search(self.text))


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

    def keywords(self, word: int) -> list[Keyword]:
        """One word as keywords: itself, or its pairs of characters in a script without spaces."""
        text = self.words[word].text
        terms = phrase(text)
        if UNSPACED.search(text) and len(terms) > 2:
            return [Keyword((terms[i : i + 2],), (word,)) for i in range(len(terms) - 1)]
        spellings = {terms, *((joined,) for joined, _, _ in joined_terms(text))}
        return [Keyword(tuple(sorted(spellings)), (word,))] if terms else []

    def quotations(self) -> list[Keyword]:
        """The "quoted phrases"."""
        return [
            Keyword((terms,), tuple(self.words_within(*found.span())))
            for found in _QUOTED.finditer(self.text)
            if (terms := phrase(found[0]))
        ]

    def words_within(self, start: int, end: int) -> list[int]:
        return [i for i, word in enumerate(self.words) if word.start < end and start < word.end]


def read_question(text: str) -> Question:
    every = [Word(re.sub(r"['’]s$", "", found[0]), *found.span()) for found in _WORD.finditer(text)]
    content = [word for word in every if word.text.lower() not in FUNCTION_WORDS]
    return Question(text, tuple(content or every))
