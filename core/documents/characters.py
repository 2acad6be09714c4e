"""Characters: cleaning them, telling scripts apart, and spotting a text layer that is nonsense."""

import re
import unicodedata
from collections.abc import Sequence

# Scripts written without spaces, whose every character is a word. Korean has spaces.
_UNSPACED = "\u2e80-\u2fdf\u3001-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
CJK = re.compile(f"[{_UNSPACED}]")
CJK_OR_STRETCH = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED} ]+")
RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]")
UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
SOFT_HYPHEN = "\xad"

# Old TeX fonts print an accent as a character of its own, before its letter.
_ACCENTS = dict(
    zip("¨´ˆ˜ˇ˘˚¸˝¯", "\u0308\u0301\u0302\u0303\u030c\u0306\u030a\u0327\u030b\u0304", strict=True)
)
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS)}])([A-Za-zı])")
# NFKC would glue "TM" to a product's name, and make an apostrophe a space.
_PLAIN = str.maketrans({"™": "", "´": "'", "\u2010": "-", "\u2011": "-", "\ufffd": ""})
# It would also make 10² into 102 and 3½ into 31⁄2.
_EXPONENT = re.compile("(?<=[0-9])(?=[²³¹⁰⁴-⁹⁻])")
_FRACTION = re.compile("(?<=[0-9])(?=[¼-¾⅐-⅞])")


def clean(text: str) -> str:
    """NFKC text with single spaces and no control, format or private-use characters."""
    if not (text.isascii() and text.isprintable()):
        text = _LOOSE_ACCENT.sub(_accented, text).translate(_PLAIN)
        text = _FRACTION.sub(" ", _EXPONENT.sub("^", text))
        text = "".join(c for c in text if c.isprintable() or c.isspace())
        text = unicodedata.normalize("NFKC", text)
    return " ".join(text.split())


def _accented(match: re.Match[str]) -> str:
    letter = unicodedata.normalize("NFC", match[2].replace("ı", "i") + _ACCENTS[match[1]])
    return letter if len(letter) == 1 else match[0]


def folded(text: str) -> str:
    """Lower case without accents."""
    parts = unicodedata.normalize("NFD", text.lower())
    return parts if parts.isascii() else "".join(c for c in parts if not unicodedata.combining(c))


# The nine commonest letters make up 55 to 70% of any language in the Latin alphabet, and about
# 35% of text whose letters were swapped for others. A small sample is allowed to stray further.
_COMMON_LETTERS = "aeinorstl"
MIN_COMMON_SHARE = 0.45
MIN_SAMPLE = 40
MAX_UNMAPPED_SHARE = 0.3
# Vietnamese stays under this, and so does source code. Cyrillic read as Latin-1 is all accents,
# and a font that numbers its glyphs from "!" as it meets them is mostly punctuation.
MAX_ODD_SHARE = 0.55
MIN_ODD_KINDS = 14
_ODD = re.compile("[!-/:-@\\[-`{-~\xa1-\u024f\u2010-\u2bff]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u2e80-\ud7ff\uf900-\uff00]")


def looks_garbled(words: Sequence[str]) -> bool:
    """Whether text set in one font seems to have a wrong character map. OCR has the last word."""
    # Bullets, dot leaders and repeats would swamp the evidence.
    distinct = [word for word in set(words) if len(word) > 2]
    whole = "".join(distinct)
    if len(UNMAPPED.findall(whole)) > max(10, MAX_UNMAPPED_SHARE * len(whole)):
        return True
    sample = "".join(word for word in distinct if len(set(word)) > 2)
    if len(sample) < MIN_SAMPLE or len(_OTHER_SCRIPT.findall(sample)) > len(sample) / 4:
        return False
    odd = _ODD.findall(sample)
    if len(odd) > MAX_ODD_SHARE * len(sample) and len(set(odd)) >= MIN_ODD_KINDS:
        return True
    letters = re.sub("[^a-z]", "", folded(sample))
    if len(letters) < MIN_SAMPLE or len(set(letters)) < MIN_ODD_KINDS:
        return False
    floor = min(MIN_COMMON_SHARE, 0.55 - 1.6 / len(letters) ** 0.5)
    return sum(map(letters.count, _COMMON_LETTERS)) < floor * len(letters)
