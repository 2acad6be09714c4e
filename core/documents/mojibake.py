"""Spots a text layer that is nonsense. These are only suspicions: OCR has the last word."""

import re
import unicodedata
from collections.abc import Sequence

from core.documents.characters import UNMAPPED, folded

MIN_SAMPLE = 40
MIN_UNMAPPED = 6
MAX_UNMAPPED_SHARE = 0.3
# The nine commonest letters make up 55 to 70% of any language in the Latin alphabet, and about
# 35% of text whose letters were swapped for others.
COMMON_LETTERS = "aeinorstl"
MIN_COMMON_SHARE = 0.45
# Vietnamese stays under this, and so does source code. Cyrillic read as Latin-1 is all accents,
# and a font that numbers its glyphs from "!" as it meets them is mostly punctuation.
MAX_ODD_SHARE = 0.55
# Fewer kinds of character than this is a hex dump or a drawing, not language.
MIN_KINDS = 14
# Glyph numbers taken for code points land in one script after another, or on rare ideographs.
MAX_SCRIPTS = 7
MIN_EVERYDAY_SHARE = 0.7
# The national standards list everyday ideographs first, up to these bytes.
_EVERYDAY = {"gb2312": b"\xd8", "big5": b"\xc7", "shift_jis": b"\x99"}

_ODD = re.compile("[!-/:-@\\[-`{-~\xa1-\u024f\u2010-\u2bff]")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u2e80-\ud7ff\uf900-\ufeff]")


def looks_garbled(words: Sequence[str]) -> bool:
    """Whether the words set in one font seem to have a wrong character map."""
    # Bullets, dot leaders and repeats would swamp the evidence.
    distinct = [word for word in set(words) if len(word) > 2]
    whole = "".join(distinct)
    if len(UNMAPPED.findall(whole)) > max(MIN_UNMAPPED, MAX_UNMAPPED_SHARE * len(whole)):
        return True
    sample = "".join(word for word in distinct if len(set(word)) > 2)
    if len(sample) < MIN_SAMPLE:
        return False
    others = _NOT_LATIN.findall(sample)
    return _scattered(others) if len(others) > len(sample) / 4 else _unlike_latin(sample)


def _unlike_latin(sample: str) -> bool:
    odd = _ODD.findall(sample)
    if len(odd) > MAX_ODD_SHARE * len(sample) and len(set(odd)) >= MIN_KINDS:
        return True
    letters = re.sub("[^a-z]", "", folded(sample))
    if len(letters) < MIN_SAMPLE or len(set(letters)) < MIN_KINDS:
        return False
    # A small sample may stray further: three standard errors below the lowest real share.
    floor = min(MIN_COMMON_SHARE, 0.55 - 1.6 / len(letters) ** 0.5)
    return sum(map(letters.count, COMMON_LETTERS)) < floor * len(letters)


def _scattered(characters: Sequence[str]) -> bool:
    scripts = {unicodedata.name(c, "?").split()[0] for c in set(characters) if c.isalpha()}
    ideographs = [c for c in characters if "\u3400" <= c <= "\u9fff"]
    everyday = sum(
        any(b"\x80" < c.encode(codec, "ignore") < limit for codec, limit in _EVERYDAY.items())
        for c in ideographs
    )
    rare = len(ideographs) >= MIN_SAMPLE and everyday < MIN_EVERYDAY_SHARE * len(ideographs)
    return rare or len(scripts) > MAX_SCRIPTS
