"""Where sentences end and list items begin, for segments and for quoted answers alike."""

import re

# A full stop ends a sentence unless it follows an initial, an abbreviation or a list's number.
_SENTENCE_END = re.compile(
    r"""(?=[.!?])(?<!\b[A-Zpv])(?<!\b[A-Za-z]\.[a-z])(?<!\b(?:No|pp|Mr|Ms|Dr|vs|cf|al|Co|St))
        (?<!\b(?:Fig|Inc|Mrs|Sec|Vol|Ltd))(?<!^\d)(?<!^\d\d)(?<!\.\.)(?<!\.\ )
        (?<!^Table\ \d)(?<!^Figure\ \d)
        .[)”’"']*\s+(?=[^\sa-z.])|[。！？]\s*""",
    re.VERBOSE,
)
_ITEM = re.compile(r"[•◦▪●■‣∙·∗*–—-]\s|\(?(?:\d{1,2}|[a-z])[.)]\s")


def sentence_starts(text: str, start: int, end: int) -> list[int]:
    """Where each sentence of `text[start:end]` gives way to the next."""
    return [start + found.end() for found in _SENTENCE_END.finditer(text[start:end])]


def opens_item(text: str, start: int) -> bool:
    return bool(_ITEM.match(text, start))
