"""The terms of the full-text index, made the same way from pages and from questions."""

import re
import unicodedata
from functools import lru_cache
from itertools import compress

import Stemmer

# Scripts written without spaces (Thai to Khmer, kana, Han) and Hangul, whose particles attach to
# the word: every character is a term, and words are found as phrases.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED = re.compile(f"[{_UNSPACED}]")
# Accents, Hebrew and Arabic vowel marks: people leave them out, and so does OCR.
_MARK = "[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f]"
_LETTER = f"[^\\W_{_UNSPACED}]"
_TERM = re.compile(f"{_LETTER}+(?:{_MARK}+{_LETTER}*)*+|[{_UNSPACED}]")
_HYPHENATED = re.compile(r"\b[^\W_]++(?:[-‐‑][^\W_]+)+")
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
    bare = re.sub(_MARK, "", unicodedata.normalize("NFKD", word.casefold()))
    term = "".join(filter(str.isalnum, unicodedata.normalize("NFC", bare)))
    # A stemmer is not thread-safe, and is cheap to make.
    return Stemmer.Stemmer("english", 0).stemWord(term) if term.isalpha() else term


def located_terms(text: str) -> tuple[list[str], list[re.Match[str]]]:
    """The terms of `text` in order, then its joined ones; and where each stands."""
    places = [*_TERM.finditer(text), *_HYPHENATED.finditer(text)]
    terms = list(map(_normalise, map(re.Match.group, places)))
    return list(filter(None, terms)), list(compress(places, terms))


def phrase(text: str) -> tuple[str, ...]:
    """The terms of `text` in order."""
    return tuple(filter(None, map(_normalise, _TERM.findall(text))))


def joined_terms(text: str) -> list[str]:
    """Each hyphenated word as one term, so that "readonly" and "E204" find it too."""
    return list(filter(None, map(_normalise, _HYPHENATED.findall(text))))


def index_terms(text: str) -> list[str]:
    """What the full-text index holds for a page."""
    return [*phrase(text), *joined_terms(text)]
