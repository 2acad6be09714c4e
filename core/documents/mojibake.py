"""Spots a text layer that is nonsense. OCR then reads the page to settle it."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from core.documents.characters import UNMAPPED, folded

MIN_SAMPLE = 40
MIN_UNMAPPED = 6
MAX_UNMAPPED_SHARE = 0.3
# With fewer words broken, OCR's own slips would cost as much as it mends.
MAX_HOLED_SHARE = 0.04
MIN_HOLES = 3
# The vowels and the nine commonest letters. Counting those that are both twice, there is about
# one for each letter in any language in the Latin alphabet, and 0.6 once letters are swapped.
COMMON_LETTERS = "aeiouy" + "aeinorstl"
MIN_COMMON_SHARE = 0.77
# Vietnamese stays under this, and so does source code. Cyrillic read as Latin-1 is all accents,
# and a font that numbers its glyphs from "!" as it meets them is mostly punctuation.
MAX_ODD_SHARE = 0.55
# Fewer kinds of character than this is a hex dump or a drawing, not language.
MIN_KINDS = 14
# Glyph numbers taken for code points land in one script after another, or on rare ideographs.
MAX_SCRIPT_CHANGES = 0.3
MIN_EVERYDAY_SHARE = 0.7
# The national standards list everyday ideographs first, up to these bytes.
_EVERYDAY = {"gb2312": b"\xd8", "big5": b"\xc7", "shift_jis": b"\x99"}

_HOLE = re.compile(f"[A-Za-z]{UNMAPPED.pattern}+[A-Za-z]")
_PART_NUMBER = re.compile(r"[A-Za-z-]*\d\d[\w-]*", re.ASCII)
_ODD = re.compile("[!-/:-@\\[-`{-~\xa1-\u024f\u2010-\u2bff]")
_NOT_LATIN = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u2e80-\ud7ff\uf900-\ufeff]")


def looks_garbled(words: Sequence[str]) -> bool:
    """Whether the words set in one font seem to have a wrong character map."""
    # Bullets, dot leaders and repeats would swamp the evidence.
    distinct = [word for word in set(words) if len(word) > 2]
    whole = "".join(distinct)
    if len(UNMAPPED.findall(whole)) > max(MIN_UNMAPPED, MAX_UNMAPPED_SHARE * len(whole)):
        return True
    sample = "".join(w for w in distinct if len(set(w)) > 2 and not _PART_NUMBER.fullmatch(w))
    if len(sample) < MIN_SAMPLE:
        return False
    others = _NOT_LATIN.findall(sample)
    return _scattered(others) if len(others) > len(sample) / 4 else _unlike_latin(sample)


def has_holes(words: Sequence[str]) -> bool:
    """Whether many words lack a letter, as when a font's accents or ligatures are unmapped."""
    holed = sum(not word.isascii() and bool(_HOLE.search(word)) for word in words)
    return holed >= max(MIN_HOLES, MAX_HOLED_SHARE * len(words))


def _unlike_latin(sample: str) -> bool:
    odd = _ODD.findall(sample)
    if len(odd) > MAX_ODD_SHARE * len(sample) and len(set(odd)) >= MIN_KINDS:
        return True
    letters = re.sub("[^a-z]", "", folded(sample))
    if len(letters) < MIN_SAMPLE or len(set(letters)) < MIN_KINDS:
        return False
    # A small sample may stray further from the share that source code has.
    floor = min(MIN_COMMON_SHARE, 0.95 - 2.3 / len(letters) ** 0.5)
    return sum(map(letters.count, COMMON_LETTERS)) < floor * len(letters)


def _scattered(characters: Sequence[str]) -> bool:
    # Japanese and Korean mix their scripts freely, so all from U+2E80 up count as one.
    scripts = [unicodedata.name(c, "?").split()[0] if c < "\u2e80" else "" for c in characters]
    changes = sum(a != b for a, b in pairwise(scripts))
    ideographs = [c for c in characters if "\u3400" <= c <= "\u9fff"]
    everyday = sum(
        any(b"\x80" < c.encode(codec, "ignore") < limit for codec, limit in _EVERYDAY.items())
        for c in ideographs
    )
    rare = len(ideographs) >= MIN_SAMPLE and everyday < MIN_EVERYDAY_SHARE * len(ideographs)
    return rare or changes > MAX_SCRIPT_CHANGES * len(scripts)
