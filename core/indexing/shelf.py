"""The library as retrieval reads it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sqlalchemy import and_, bindparam, select
from sqlalchemy.orm import aliased
from sqlmodel import Session, col

from core.documents.page import OutlineEntry, Page
from core.encoders.vectors import PageVectors
from core.errors import CmdrError, NotFoundError
from core.indexing import names
from core.indexing.packing import unpack
from core.indexing.store import Store
from core.retrieval.shelf import KeywordMatch, Volume
from storage import pages as stored_pages
from storage.errors import StorageError
from storage.keywords import keyword_index
from storage.models import Document, Generation, Job, Outline
from storage.states import Stage, State

# Pages are read in short transactions, so that a slow reader never holds up a removal.
_BATCH_PAGES = 64

_reading, _encoding = aliased(Job), aliased(Job)
_LIVE = select(col(Generation.id)).where(col(Generation.live)).scalar_subquery()
_VOLUMES = (
    select(
        col(Document.key),
        col(Document.name),
        col(Document.title),
        col(Document.pages),
        col(_encoding.id),
        col(Document.text_version),
    )
    .join(_reading, col(_reading.document_id) == Document.id)
    .where(col(_reading.stage) == Stage.READ, col(_reading.state) == State.DONE)
    .outerjoin(
        _encoding,
        and_(
            col(_encoding.document_id) == Document.id,
            col(_encoding.stage) == Stage.ENCODE,
            col(_encoding.generation_id) == _LIVE,
            col(_encoding.state) == State.DONE,
        ),
    )
    .order_by(col(Document.id))
)
_WHOLE_LIBRARY = _VOLUMES.where(col(Document.replaces).is_(None))
_DOCUMENT_ID = select(col(Document.id)).where(col(Document.key) == bindparam("key"))


def volumes(session: Session, docs: Sequence[str] = ()) -> list[Volume]:
    """The named documents, or all, less those whose text has not been read yet."""
    ids = [document.id for document in names.find_all(session, docs)]
    chosen = _VOLUMES.where(col(Document.id).in_(ids)) if docs else _WHOLE_LIBRARY
    return [Volume(*row) for row in session.connection().execute(chosen)]


class CatalogShelf:
    """See `core.retrieval.shelf.Shelf`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def pages(self, volume: Volume, numbers: Sequence[int] | None = None) -> Iterator[Page]:
        return map(unpack, self.packed(volume, numbers))

    def packed(self, volume: Volume, numbers: Sequence[int] | None = None) -> Iterator[bytes]:
        wanted = _within(volume, numbers)
        for start in range(0, len(wanted), _BATCH_PAGES):
            batch = wanted[start : start + _BATCH_PAGES]
            with self._store.read() as session:
                stored = stored_pages.get(session, _document_id(session, volume), batch)
            if len(stored) < len(batch):
                raise _gone(volume)
            yield from (page.packed for page in stored)

    def outline(self, volume: Volume) -> Sequence[OutlineEntry]:
        with self._store.read() as session:
            outline = session.get_one(Outline, _document_id(session, volume))
        return tuple(OutlineEntry(*values) for values in outline.entries)

    def vectors(
        self, volume: Volume, numbers: Sequence[int] | None = None
    ) -> Iterator[PageVectors]:
        if volume.index is None:
            return
        with self._store.explaining():
            table = self._store.files.table(volume.index)
        try:
            for row in table.rows(_within(volume, numbers)):
                yield PageVectors(*row)
        except StorageError as error:
            self._store.check()
            with self._store.read() as session:
                if session.get(Job, volume.index) is None:
                    raise _gone(volume) from None
            raise CmdrError(
                f"The vectors of {volume.name} are damaged: `cmdr doctor` rebuilds them."
            ) from error

    def match(
        self, phrases: Sequence[Sequence[str]], volumes: Sequence[Volume], limit: int
    ) -> list[KeywordMatch]:
        with self._store.read() as session:
            found = keyword_index(session).match(phrases, [each.key for each in volumes], limit)
        return [KeywordMatch(*row) for row in found]

    def cache_folder(self, volume: Volume) -> Path:
        return self._store.files.cache(volume.key, volume.index)


def _within(volume: Volume, numbers: Sequence[int] | None) -> Sequence[int]:
    every = range(1, volume.pages + 1)
    return every if numbers is None else sorted({n for n in map(int, numbers) if n in every})


def _document_id(session: Session, volume: Volume) -> int:
    found = session.connection().scalar(_DOCUMENT_ID, {"key": volume.key})
    if found is None:
        raise _gone(volume)
    return found


def _gone(volume: Volume) -> NotFoundError:
    return NotFoundError(f"{volume.name} has just been removed or indexed anew: try again.")
