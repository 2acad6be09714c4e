"""A PDF's outline, page labels and internal links."""

import math
from collections.abc import Iterator

import pymupdf

from core.documents.characters import clean
from core.documents.composing import Anchor
from core.documents.page import OutlineEntry

MAX_LABEL = 64


def outline(document: pymupdf.Document) -> tuple[OutlineEntry, ...]:
    entries = []
    pending = [(1, document.outline)]
    while pending:
        level, item = pending.pop()
        if not item or not item.this.m_internal:
            continue
        pending += [(level, item.next), (level + 1, item.down)]
        title = clean(item.title or "")
        if title and (target := _resolve(document, item.uri)):
            entries.append(OutlineEntry(level, title, *target))
    return tuple(entries)


def label(page: pymupdf.Page) -> str:
    try:
        printed = pymupdf.mupdf.fz_page_label(page.this, " " * MAX_LABEL, MAX_LABEL)
    except pymupdf.mupdf.FzErrorBase:
        printed = ""
    return clean(printed) or str(page.number + 1)


def links(page: pymupdf.Page) -> Iterator[Anchor]:
    # MuPDF's own list: PyMuPDF's wrapper would look up each link's annotation as well.
    link = pymupdf.mupdf.fz_load_links(page.this)
    unturned = page.derotation_matrix if link.m_internal else None
    while link.m_internal:
        if target := _resolve(page.parent, link.uri()):
            yield tuple(pymupdf.Rect(link.rect()) * unturned), target[0], target[1] or 0.0
        link = link.next()


def _resolve(document: pymupdf.Document, uri: str | None) -> tuple[int, float | None] | None:
    """A page number, and how far down that page where the file says so."""
    if not uri or not uri.startswith("#"):
        return None
    index, _, y = document.resolve_link(uri)
    if not 0 <= index < document.page_count:
        return None
    if math.isnan(y):
        return index + 1, None
    box = document.page_cropbox(index)
    sideways = document.xref_get_key(document.page_xref(index), "Rotate")[1] in ("90", "270")
    return index + 1, min(max(y / (box.width if sideways else box.height), 0.0), 1.0)
