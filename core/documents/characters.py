"""Characters: cleaning them and telling scripts apart."""

import re
import unicodedata

# Scripts written without spaces, whose every character is a word. Korean has spaces.
_UNSPACED = "\u2e80-\u2fdf\u3001-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
CJK = re.compile(f"[{_UNSPACED}]")
CJK_OR_STRETCH = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED} ]+")
RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]")
UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
BULLET = re.compile("[•◦▪▫■□●○◆◇‣⁃►▶➢➤✓✔∙·*–—-]")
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
        if not text.isprintable():
            text = "".join(c for c in text if c.isprintable() or c.isspace())
        text = unicodedata.normalize("NFKC", text)
    return " ".join(text.split())


def _accented(match: re.Match[str]) -> str:
    letter = unicodedata.normalize("NFC", match[2].replace("ı", "i") + _ACCENTS[match[1]])
    return letter if len(letter) == 1 else match[0]


def may_continue(text: str) -> bool:
    """Whether a line that starts so can be the middle of a sentence: not a capital or a figure."""
    return text[0].isalpha() and not text[0].isupper()


def folded(text: str) -> str:
    """Lower case without accents."""
    parts = unicodedata.normalize("NFD", text.lower())
    return re.sub("[\u0300-\u036f]", "", parts)
