"""Far context that the document itself vouches for: definitions, links and cross-references."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from core.retrieval.structure.segments import Kind, Section, Segment
from core.retrieval.structure.ties import Bundle

# A definition stands for its term wherever that is used.
DEFINITION = 0.8
# A reference and its target are about one thing, but each says much else too.
REFERENCE = 0.6
# The segments at a reference's target that count as the target.
TARGET_SEGMENTS = 3
# A term or target that is named more often than this is the document's subject, not a clue.
MOST_USES = 200

_ABBREVIATION = r"[A-Z][A-Za-z]?[A-Z][A-Z\d]{0,5}"
_USE = re.compile(rf"\b({_ABBREVIATION})s?\b")
_AFTER_ITS_WORDS = re.compile(rf"\([“\"]?({_ABBREVIATION})s?[”\"]?[),;]")
_BEFORE_ITS_WORDS = re.compile(rf"\b({_ABBREVIATION})s?(?: ?\(|:\s|\t| [-–—] | stands for )")
_NAMED = re.compile(
    r"\((?:the |or |hereinafter |collectively,? )*[“\"]([A-Z][\w -]{2,30})[”\"]\)"
    r"|[“\"]([A-Z][\w -]{2,30})[”\"] (?:means|refers to)"
)
_WORD = re.compile(r"[^\W\d_]+")
LABEL = re.compile(
    r"\b(section|chapter|appendix|table|fig(?:ure|\.)|note|exhibit|annex|item|§)\s*"
    r"(\d+[A-Z]?(?:[.-]\d+)*|(?-i:[A-Z])(?:\.\d+)*)\b",
    re.IGNORECASE,
)
_SECTION_NUMBER = re.compile(r"(\d+|[A-Z](?=\.\d))(?:\.\d+)*")


def far_ties(segments: Sequence[Segment], sections: Sequence[Section]) -> Iterator[Bundle]:
    readable = [i for i, segment in enumerate(segments) if segment.kind <= Kind.FOOTNOTE]
    yield from _definitions(segments, readable)
    citing = defaultdict(list)
    for source, target in _references(segments, sections, readable):
        if segments[source].page != segments[target].page:
            citing[target].append(source)
    for target, sources in citing.items():
        if len(sources) <= MOST_USES:
            position = bisect_left(readable, target)
            opening = np.array(readable[position : position + TARGET_SEGMENTS])[:, None]
            yield Bundle(sources, opening, REFERENCE, "cross-reference")
            yield Bundle(opening, sources, REFERENCE, "refers here")


def _find_labels(segments: Sequence[Segment], sections: Sequence[Section]) -> dict[str, int]:
    """The segment where each numbered section, table, figure or note begins."""
    labels: dict[str, int] = {}
    for section in sections:
        if section.first >= len(segments):
            continue
        if found := LABEL.match(section.title):
            labels.setdefault(_label(found), section.first)
        elif found := _SECTION_NUMBER.match(section.title):
            labels.setdefault(f"section {found[0].lower()}", section.first)
    for index, segment in enumerate(segments):
        for line in segment.text.splitlines() if segment.kind <= Kind.FOOTNOTE else ():
            found = LABEL.match(line)
            # A caption goes on with a title; a sentence that starts with "Table 7" does not.
            if found and re.match(r"\s*[:.–—-]?\s*[A-Z]|:|$", line[found.end() :]):
                labels.setdefault(_label(found), index)
    return labels


def _label(found: re.Match[str]) -> str:
    kind = found[1].lower()
    same = {"chapter": "section", "appendix": "section", "§": "section", "fig.": "figure"}
    return f"{same.get(kind, kind)} {found[2].lower()}"


def _references(
    segments: Sequence[Segment], sections: Sequence[Section], readable: list[int]
) -> Iterator[tuple[int, int]]:
    labels = _find_labels(segments, sections)
    on_page = defaultdict(list)
    for index in readable:
        on_page[segments[index].page].append(index)
    for source in readable:
        for label in map(_label, LABEL.finditer(segments[source].text)):
            if label in labels:
                yield source, labels[label]
        for link in segments[source].links:
            if targets := on_page.get(link.page):
                yield source, min(targets, key=lambda i: abs(segments[i].top - link.top))


def _definitions(segments: Sequence[Segment], readable: list[int]) -> Iterator[Bundle]:
    defined: dict[str, int] = {}
    uses = defaultdict(list)
    names: dict[str, int] = {}
    for index in readable:
        text = segments[index].text
        for term in set(_USE.findall(text)):
            uses[term].append(index)
        for term in _abbreviations(text):
            defined.setdefault(term, index)
        for found in _NAMED.finditer(text):
            names.setdefault(found[1] or found[2], index)
    if names:
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names, reverse=True)))})\b")
        for index in readable:
            for name in set(pattern.findall(segments[index].text)):
                uses[name].append(index)
    for term, index in (names | defined).items():
        if len(uses[term]) <= MOST_USES:
            yield Bundle(uses[term], index, DEFINITION, f"defines {term}")


def _abbreviations(text: str) -> Iterator[str]:
    """The abbreviations that the text spells out, before or after them."""
    for found in _AFTER_ITS_WORDS.finditer(text):
        words = _WORD.findall(text[: found.start()])[-len(found[1]) - 2 :]
        if any(_spells(found[1], words[first:]) for first in range(len(words))):
            yield found[1]
    for found in _BEFORE_ITS_WORDS.finditer(text):
        if _spells(found[1], _WORD.findall(text[found.end() :])[: len(found[1]) + 2]):
            yield found[1]


def _spells(abbreviation: str, words: list[str]) -> bool:
    """Whether the words give its first letter, and all but one of the others, as initials."""
    letters = [letter for letter in abbreviation.lower() if letter.isalpha()]
    initials = "".join(word[0] for word in words).lower()
    if abbreviation in words or not initials.startswith(letters[0]):
        return False
    spared = range(1, len(letters) + 1) if len(letters) > 2 else [len(letters)]
    return any(re.match(".*".join(letters[:i] + letters[i + 1 :]), initials) for i in spared)
