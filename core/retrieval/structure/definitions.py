"""Abbreviations and terms that a document defines in one place and uses in others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.retrieval.structure.segments import Kind, Segment
from core.retrieval.structure.ties import MOST_USES, Bundle
from core.retrieval.terms import FUNCTION_WORDS, phrase

# A definition stands for its term wherever that is used.
DEFINITION = 0.9
# A term may be defined in a few places; the first ones count.
PLACES = 2

_ABBREVIATION = re.compile(r"([A-Z](?<![^\W_].)[A-Za-z]?[A-Z][A-Z\d]{0,5})s?(?![^\W_])")
_NAMED = re.compile(
    r"\((?:the |or |hereinafter |collectively,? )*[“\"]([A-Z][\w -]{2,30})[”\"]\)"
    r"|[“\"]([A-Z][\w -]{2,30})[”\"] (?:means|refers to)"
)
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Definition:
    """`segment` says that `term` is `meaning`."""

    term: str
    meaning: str
    segment: int

    @property
    def reason(self) -> str:
        return f"defines {self.term}"

    @property
    def clues(self) -> list[str]:
        """The terms of its meaning, by which a question shows that it speaks of this."""
        words = (word for word in self.meaning.split() if word.lower() not in FUNCTION_WORDS)
        return sorted(set(phrase(" ".join(words))))


def find_definitions(segments: Sequence[Segment]) -> list[Definition]:
    found: dict[str, list[Definition]] = defaultdict(list)
    for index, text in _readable(segments):
        pairs = [(match[1], _spelled_out(text, match)) for match in _ABBREVIATION.finditer(text)]
        pairs += [(match[1] or match[2], text) for match in _NAMED.finditer(text)]
        for term, meaning in pairs:
            if meaning and len(found[term]) < PLACES:
                found[term].append(Definition(term, meaning, index))
    return [definition for places in found.values() for definition in places]


def definition_ties(
    segments: Sequence[Segment], definitions: Sequence[Definition]
) -> Iterator[Bundle]:
    """From every use of a term, or of the words that it abbreviates, to its definition."""
    if not definitions:
        return
    wanted = {word for d in definitions for word in _WORD.findall(f"{d.term} {d.meaning.lower()}")}
    holders = defaultdict(set)
    for index, text in _readable(segments):
        words = set(_WORD.findall(text))
        words.update(" ".join(words).lower().split(), _ABBREVIATION.findall(text))
        for word in words & wanted:
            holders[word].add(index)
    for definition in definitions:
        users = set()
        for spelling in (definition.term, definition.meaning.lower()):
            users |= set.intersection(*(holders[word] for word in _WORD.findall(spelling)))
        if len(users) <= MOST_USES:
            yield Bundle(
                np.array(sorted(users), int), definition.segment, DEFINITION, definition.reason
            )


def _readable(segments: Iterable[Segment]) -> Iterator[tuple[int, str]]:
    return (
        (i, segment.text) for i, segment in enumerate(segments) if segment.kind <= Kind.FOOTNOTE
    )


def _spelled_out(text: str, abbreviation: re.Match[str]) -> str:
    """The words just before or after an abbreviation that have its letters as initials, if any."""
    letters = "".join(filter(str.isalpha, abbreviation[1].lower()))
    before, after = text[: abbreviation.start()][-120:], text[abbreviation.end() :][:120]
    marked = before.rstrip('“"').endswith("(") or after.lstrip(" ").startswith(("(", ":", "\t"))
    # Two initials agree by chance too often to go without brackets or a colon.
    if len(letters) < 3 and not marked:
        return ""
    # With them, one of more letters may be missing: "Extensible Markup Language (XML)".
    spared = range(len(letters)) if marked and len(letters) > 2 else ()
    reach = len(letters) + 3
    sides = [
        [word for word in near if word != abbreviation[1] and word.lower() not in skipped]
        for near in (_WORD.findall(before)[-reach:], _WORD.findall(after)[:reach])
        for skipped in ((), FUNCTION_WORDS)
    ]
    initials = ["".join([word.lower()[0] for word in words]) for words in sides]
    for wanted in (letters, *(letters[:i] + letters[i + 1 :] for i in spared)):
        for words, theirs in zip(sides, initials, strict=True):
            if (first := theirs.find(wanted)) >= 0:
                return " ".join(words[first : first + len(wanted)])
    return ""
