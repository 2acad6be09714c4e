"""Decides what stands between two words: a space, nothing, or a hyphen that must stay or go."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from core.documents.characters import CJK, RIGHT_TO_LEFT
from core.documents.runs import WORD_GAP, Run, Word

# In ems. Justified CJK text spreads its characters, and pads Latin words among them a little.
CJK_GAP = 2.0
MIXED_GAP = 0.2
_BROKEN = re.compile(r"[^\W\d_]-$")
# A hyphen at a line end after one of the first, or before one of the second, is the author's.
_COMPOUND_STARTS = re.compile("self|non|well|third|read|cross|half|built|high|low|long|short|real")
_COMPOUND_ENDS = re.compile("only|based|specific|defined|related|known|free|level|party|term")
_SUFFIX = re.compile(r".{,3}|abl.*|abil.*|ings|ered|ized|ity|light.*|hand|cuts|ened|tude.*")


def across_lines(last: str, following: str, vocabulary: str) -> str | None:
    """What the last word of a line becomes if `following` goes on from it, else None.

    `vocabulary` is the page's text in lower case, which may show how the author spells the word.
    """
    if CJK.match(last[-1]) and CJK.match(following):
        return last
    if not (_BROKEN.search(last) and following[0].isalnum()) or following in ("and", "or"):
        return None
    return last if _is_compound(last[:-1], following, vocabulary) else last[:-1]


def _is_compound(head: str, tail: str, vocabulary: str) -> bool:
    if not tail[0].isalpha() or (tail[0].isupper() and not head.isupper()):
        return True
    # Typesetters do not break a word that has a hyphen anywhere else.
    if re.search(r"\w-\w", f"{head} {tail}"):
        return True
    head, tail = re.split(r"\W", head.lower())[-1], re.split(r"\W", tail.lower())[0]
    if head + tail in vocabulary:
        return False
    if f"{head}-{tail}" in vocabulary or len(head) == 1 or _COMPOUND_ENDS.fullmatch(tail):
        return True
    return bool(_COMPOUND_STARTS.fullmatch(head) and not _SUFFIX.fullmatch(tail))


def in_logical_order(line: Sequence[Run]) -> tuple[list[Word], list[str]]:
    """A line's words, and what comes before each. Stretches in the other direction are reversed."""
    words = [word for run in line for word in run.words]
    mirrored, size = line[0].mirrored, line[0].size
    if mirrored or not all(word.text.isascii() for word in words):
        words = _reverse_opposed(words, mirrored)
    return words, ["", *(_gap(a, b, size) for a, b in pairwise(words))]


def _gap(a: Word, b: Word, size: float) -> str:
    plain = a.text.isascii() and b.text.isascii()
    if plain and b.spaced:
        return " "
    width = max(b.left - a.right, a.left - b.right) / size
    if not plain:
        unspaced = bool(CJK.match(a.text[-1])) + bool(CJK.match(b.text))
        if unspaced:
            return " " if width > (MIXED_GAP if unspaced == 1 else CJK_GAP) else ""
        turns = bool(RIGHT_TO_LEFT.search(a.text)) != bool(RIGHT_TO_LEFT.search(b.text))
        if turns and a.text[-1].isalpha() and b.text[0].isalpha():
            return " "
    return " " if width > WORD_GAP or b.spaced else ""


def _reverse_opposed(words: list[Word], right_to_left: bool) -> list[Word]:
    stretches: defaultdict[int, list[int]] = defaultdict(list)
    count = 0
    for index, word in enumerate(words):
        if any(map(str.isalpha, word.text)):
            if bool(RIGHT_TO_LEFT.search(word.text)) == right_to_left:
                count += 1
            else:
                stretches[count].append(index)
    for first, *_, last in (indices for indices in stretches.values() if len(indices) > 1):
        words[first : last + 1] = words[first : last + 1][::-1]
    return words
