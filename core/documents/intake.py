"""What may enter a library: the limits, and a file's kind as its first bytes tell it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from core.documents.page import OutlineEntry
from core.errors import CmdrError, FileKindError

SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".epub")
MAX_BYTES = 1 << 30
MAX_PAGES = 20_000
# Web servers and mail programs leave output before a PDF's header; readers skip it.
HEAD_BYTES = 1 << 16

Kind = Literal["pdf", "image", "epub"]

_IMAGE = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ZIP_OR_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(rb"<(!doctype html|html|head|body|script|meta|title)\b", re.IGNORECASE)


@dataclass(frozen=True)
class DocumentInfo:
    """`title` is the one in the file's metadata, and often empty."""

    pages: int
    title: str
    outline: tuple[OutlineEntry, ...]


def identify(source: Path) -> Kind:
    """The file's kind, whatever its name says. Refuses what needs no parsing to refuse."""
    try:
        size = source.stat().st_size
        with source.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise CmdrError(f"The file cannot be opened ({error.strerror}). Check its path.") from None
    if size > MAX_BYTES:
        raise CmdrError("The file is over the limit of 1 GB. Split it and add the parts.")
    if not head.strip(b"\0 \t\r\n"):
        raise CmdrError("The file is empty. Download or export it again.")
    if head.startswith(_IMAGE):
        return "image"
    if head.startswith(_ZIP_OR_OFFICE):
        if b"application/epub+zip" in head or source.suffix.lower() == ".epub":
            return "epub"
        raise FileKindError(
            "The file is not a PDF but an Office document or a ZIP archive, which are "
            "unsupported. Export it as a PDF, or unpack it."
        )
    if re.search(rb"%PDF-\d", head):
        return "pdf"
    if _MARKUP.search(head):
        raise FileKindError(
            "The file is not a PDF but a web page (HTML), often a login or error page saved in "
            "its place. Download it again."
        )
    raise FileKindError(
        "The file is not a PDF, PNG, JPEG, TIFF or EPUB, and other kinds are unsupported. "
        "Export it as a PDF."
    )


def check_page_count(pages: int) -> None:
    if pages > MAX_PAGES:
        raise CmdrError(
            f"The file has {pages:,} pages, over the limit of {MAX_PAGES:,}. "
            "Split it and add the parts."
        )
