"""The terms of the full-text index, made the same way from pages and from questions."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

# Scripts written without spaces (Thai to Khmer, kana, Han) and Hangul, whose particles attach to
# the word: every character is a term, and words are found as phrases.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED = re.compile(f"[{_UNSPACED}]")
_TERM = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_HYPHENATED = re.compile(r"\b[^\W_]+(?:[-‐‑][^\W_]+)+")
# Accents, Hebrew and Arabic vowel marks: people leave them out, and so does OCR.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f]")
# E-204, ATmega32U4, --no-pack, max_size, 4.2.1
IDENTIFIER = re.compile(r"^[-%$\\@#.]|_|[a-z][A-Z]|[^\W\d]-?\d|\d[^\W\d]|\w[./]\w")
# Table 7, section 4.2, Appendix B
LABEL = re.compile(
    r"\b(section|chapter|appendix|table|fig(?:ure|\.)|note|exhibit|annex|item|§)\s*"
    r"(\d+[A-Z]?(?:[.-]\d+)*|(?-i:[A-Z])(?:\.\d+)*)\b",
    re.IGNORECASE,
)

FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being but by can could did do
    does for from had has have he her his how i if in into is it its may me might must my of on or
    our s shall she should so some such t than that the their them then there these they this those
    to us was we were what when where whether which while who whom whose why will with would you
    your""".split()  # noqa: SIM905
)


@lru_cache(maxsize=1 << 16)
def _normalise(word: str) -> str:
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", word.casefold()))
    term = "".join(filter(str.isalnum, unicodedata.normalize("NFC", bare)))
    # A stemmer is not thread-safe, and is cheap to make.
    return Stemmer.Stemmer("english", 0).stemWord(term) if term.isalpha() else term


def located_terms(text: str) -> list[tuple[str, int, int]]:
    """Each term of `text` in order, with its start and end."""
    unmarked = _MARKS.sub("\u02b0", text)  # a letter, so that a mark does not end its word
    spans = (found.span() for found in _TERM.finditer(unmarked))
    return [(term, start, end) for start, end in spans if (term := _normalise(text[start:end]))]


def phrase(text: str) -> tuple[str, ...]:
    """The terms of `text` in order."""
    return tuple(term for term, _, _ in located_terms(text))


def joined_terms(text: str) -> list[tuple[str, int, int]]:
    """Each hyphenated word as one term, so that "readonly" and "E204" find it too."""
    return [(_normalise(found[0]), *found.span()) for found in _HYPHENATED.finditer(text)]


def index_terms(text: str) -> list[str]:
    """What the full-text index holds for a page."""
    return [term for term, _, _ in located_terms(text) + joined_terms(text)]
