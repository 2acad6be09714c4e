"""The three stages of indexing. Each streams pages, and resumes from its last checkpoint."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sqlmodel import Session, select

from core.documents.page import Page
from core.documents.readers import Readers
from core.encoders.document import encode_document
from core.encoders.encoder import PageSource
from core.encoders.loading import load_encoder
from core.encoders.vectors import PageVectors
from core.indexing.leases import Interrupted, Lease
from core.indexing.names import storable
from core.indexing.packing import pack
from core.indexing.shelf import CatalogShelf, volumes
from core.retrieval.shelf import Volume
from core.retrieval.terms import index_terms
from storage import pages as stored_pages
from storage.errors import StorageError
from storage.models import Document, Job, StoredPage, page_id
from storage.states import Stage, State

if TYPE_CHECKING:
    from PIL.Image import Image

# The most work that a crash loses, and the longest wait for a cancel or a more urgent job.
CHECKPOINT_SECONDS = 2.0
# Bounds the memory of a batch where pages come fast.
CHECKPOINT_PAGES = 128

Item = TypeVar("Item")
Made = TypeVar("Made")


@dataclass(frozen=True)
class Task:
    """A leased job in progress. `must_yield` is asked after every checkpoint."""

    lease: Lease
    readers: Readers
    must_yield: Callable[[], bool]

    def run(self) -> None:
        """Do what is left of the job in this process, or raise `Interrupted`."""
        if recipe := self.lease.recipe:
            source, first = self.resume_encoding()
            self.keep_encoded(encode_document(load_encoder(recipe), recipe, source, first))
        elif self.lease.job.stage == Stage.OCR:
            self.keep_recognised(self.readers.recognise(self.pdf(), self.awaiting_ocr()))
        else:
            self._read()

    def pdf(self) -> Path:
        return self.lease.store.files.pdf(self.lease.document.key)

    def awaiting_ocr(self) -> Sequence[int]:
        with self.lease.store.read() as session:
            return stored_pages.awaiting_ocr(session, self.lease.document.id)

    def keep_recognised(self, pages: Iterator[Page]) -> None:
        """Finish an OCR job, with all the pages that awaited it."""
        for batch, pace in self._batches(pages, self._row):
            self._store_pages(batch, pace)
        self.lease.end(State.DONE)

    def resume_encoding(self) -> tuple[PageSource, int]:
        """The document, and the first page that has no vectors."""
        table = self.lease.store.files.table(self.lease.job.id)
        with self.lease.write(one_row=True) as (session, job):
            (volume,) = volumes(session, [self.lease.document.key])
            try:
                job.done = table.count()  # A crash may have come between append and commit.
            except StorageError:
                job.done = 0
            if not 0 < job.done <= job.total:
                job.done = 0
                table.delete()
        return _StoredDocument(self, volume), job.done + 1

    def keep_encoded(self, pages: Iterator[PageVectors]) -> None:
        """Finish an encoding job, with every page from where it resumed."""
        from storage.vectors import Row  # LanceDB takes a second to import.

        lease, table = self.lease, self.lease.store.files.table(self.lease.job.id)
        for batch, pace in self._batches(pages, lambda page: Row(**vars(page))):
            # Under the lease, so that no vector is written for a removed document, or twice.
            with self._checkpoint(len(batch), pace, one_row=True):
                table.append(batch)
        with lease.write(one_row=True) as (_, job):
            table.compact(job.total)
        digest = table.digest()  # It reads every byte, which is too slow for a transaction.
        with lease.write(one_row=True):
            table.seal(digest)
        lease.end(State.DONE)

    def _read(self) -> None:
        lease, document = self.lease, self.lease.document
        numbers = range(lease.job.done + 1, document.pages + 1)
        readings = self.readers.pages(self.pdf(), numbers)
        for batch, pace in self._batches(readings, lambda it: self._row(it.page, it.needs_ocr)):
            self._store_pages(batch, pace)
        with lease.write() as (session, _):
            ocr = select(Job).filter_by(document_id=document.id, stage=Stage.OCR)
            job = session.exec(ocr).one()
            job.total = len(stored_pages.awaiting_ocr(session, document.id))
            if not job.total:
                job.state = State.DONE
        lease.end(State.DONE)

    def _row(self, page: Page, needs_ocr: bool = False) -> tuple[StoredPage, list[str]]:
        document_id = self.lease.document.id
        stored = StoredPage(
            id=page_id(document_id, page.number),
            document_id=document_id,
            number=page.number,
            needs_ocr=needs_ocr,
            problem=page.problem and storable(page.problem),
            packed=pack(page),
        )
        return stored, index_terms(page.text)

    def _store_pages(self, rows: Sequence[tuple[StoredPage, list[str]]], pace: float) -> None:
        with self._checkpoint(len(rows), pace) as session:
            stored_pages.put(session, rows)
            session.get_one(Document, self.lease.document.id).text_version += 1

    @contextmanager
    def _checkpoint(self, pages: int, pace: float, one_row: bool = False) -> Iterator[Session]:
        with self.lease.write(one_row) as (session, job):
            self.lease.store.files.require_room()
            yield session
            job.done += pages
            job.pace = pace
        if job.done < job.total and self.must_yield():
            raise Interrupted

    @staticmethod
    def _batches(
        items: Iterator[Item], make_row: Callable[[Item], Made]
    ) -> Iterator[tuple[list[Made], float]]:
        """Each batch of rows, with the seconds a page so far.

        Rows are made as items come, so that little is left to do when the last one has.
        """
        started = saved = time.monotonic()
        batch: list[Made] = []
        try:
            for count, item in enumerate(items, 1):
                batch.append(make_row(item))
                now = time.monotonic()
                pace = (now - started) / count
                if now - saved >= CHECKPOINT_SECONDS or len(batch) >= CHECKPOINT_PAGES:
                    yield batch, pace
                    batch, saved = [], time.monotonic()
            if batch:
                yield batch, pace
        finally:
            if isinstance(items, Generator):
                items.close()  # Ends its read-ahead.


@dataclass(frozen=True)
class _StoredDocument:
    """See `core.encoders.encoder.PageSource`."""

    task: Task
    volume: Volume

    @property
    def count(self) -> int:
        return self.volume.pages

    def pages(self, numbers: Sequence[int]) -> Iterator[Page]:
        return CatalogShelf(self.task.lease.store).pages(self.volume, numbers)

    def images(self, numbers: Sequence[int], max_pixels: int) -> Iterator["Image"]:
        return self.task.readers.images(self.task.pdf(), numbers, max_pixels)
