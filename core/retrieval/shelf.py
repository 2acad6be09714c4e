"""What retrieval reads. It knows nothing of how a library is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from core.documents.page import OutlineEntry, Page
from core.encoders.vectors import PageVectors


@dataclass(frozen=True)
class Volume:
    """One document as one search sees it.

    Attributes:
        key: the content hash.
        index: names the published vectors, which never change; None until there are any.
        text_version: changes whenever the stored pages do, as when OCR fills some in.
    """

    key: str
    name: str
    title: str
    pages: int
    index: str | None
    text_version: int


@dataclass(frozen=True)
class KeywordMatch:
    """A page that holds a keyword, with its BM25 score (higher is better)."""

    key: str
    page: int
    score: float


class Shelf(Protocol):
    """Reading a volume that has just been removed or replaced raises `NotFoundError`."""

    def pages(self, volume: Volume, numbers: Sequence[int] | None = None) -> Iterator[Page]:
        """Stream the stored pages in order: all, or those named."""

    def outline(self, volume: Volume) -> Sequence[OutlineEntry]:
        """The file's bookmarks, in order."""

    def vectors(
        self, volume: Volume, numbers: Sequence[int] | None = None
    ) -> Iterator[PageVectors]:
        """Stream the published vectors in order: an item for every page, or for those named."""

    def match(
        self, phrases: Sequence[Sequence[str]], volumes: Sequence[Volume], limit: int
    ) -> list[KeywordMatch]:
        """The best pages that hold any of the phrases, each a run of `terms.index_terms`."""

    def cache_folder(self, volume: Volume) -> Path:
        """A local folder for derived files, deleted with the document. It may not exist yet."""
