"""Documents to learn from, out of the library, or out of a folder without being indexed."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from core.documents.intake import SUFFIXES
from core.documents.page import OutlineEntry, Page
from core.documents.readers import Readers
from core.errors import CmdrError
from core.library import Library
from storage.files import content_hash

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, eq=False)
class PdfSource:
    """A `PageSource` over a plain PDF. `key` names its content."""

    key: str
    count: int
    outline: Sequence[OutlineEntry]
    path: Path
    readers: Readers

    def pages(self, numbers: Sequence[int]) -> Iterator[Page]:
        return (self._pages[number - 1] for number in numbers)

    def images(self, numbers: Sequence[int], max_pixels: int) -> Iterator["Image"]:
        return self.readers.images(self.path, numbers, max_pixels)

    @cached_property
    def _pages(self) -> list[Page]:
        readings = list(self.readers.pages(self.path, range(1, self.count + 1)))
        scanned = [each.page.number for each in readings if each.needs_ocr]
        recognised = {page.number: page for page in self.readers.recognise(self.path, scanned)}
        return [recognised.get(each.page.number, each.page) for each in readings]


@dataclass(frozen=True, eq=False)
class _StoredPdfSource(PdfSource):
    """The library has read its pages already."""

    library: Library

    def pages(self, numbers: Sequence[int]) -> Iterator[Page]:
        return self.library.shelf.pages(self.library.volumes([self.key])[0], numbers)


class PdfSources:
    """Opens documents by the names that questions give them."""

    def __init__(self, documents: Library | Path, readers: Readers, scratch: Path) -> None:
        self._documents, self._readers, self._scratch = documents, readers, scratch

    def names(self) -> list[str]:
        where = self._documents
        if isinstance(where, Library):
            return [each.doc for each in where.documents() if each.status == "ready"]
        visible = where.glob("[!.]*")
        return sorted(path.name for path in visible if path.suffix.lower() in SUFFIXES)

    def open(self, doc: str) -> PdfSource:
        where = self._documents
        return self._stored(where, doc) if isinstance(where, Library) else self._file(where, doc)

    def _stored(self, library: Library, doc: str) -> PdfSource:
        if (status := library.document(doc)).status != "ready":
            raise CmdrError(f"{status.doc} is not fully indexed: `cmdr retry` finishes it.")
        outline = library.shelf.outline(library.volumes([doc])[0])
        file = library.file(doc)
        return _StoredPdfSource(status.key, status.pages, outline, file, self._readers, library)

    def _file(self, folder: Path, doc: str) -> PdfSource:
        if not (folder / doc).is_file():
            raise CmdrError(f'{folder} has no file named "{doc}": check the name.')
        key = content_hash(folder / doc)
        plain = self._scratch / f"{key}.pdf"
        try:
            info = self._readers.prepare(folder / doc, plain)
        except CmdrError as error:
            raise CmdrError(f"{doc}: {error}") from error
        return PdfSource(key, info.pages, info.outline, plain, self._readers)


@contextmanager
def open_sources(documents: Library | Path, work: Path | None = None) -> Iterator[PdfSources]:
    """Plain copies of a folder's files go into `work`, until the block ends."""
    with TemporaryDirectory(prefix="cmdr-", dir=work) as scratch, closing(Readers()) as readers:
        yield PdfSources(documents, readers, Path(scratch))
