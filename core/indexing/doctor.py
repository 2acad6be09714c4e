"""Checks that catalog, vectors and files agree, and rebuilds whatever is derived from the PDFs."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmodel import Session, col, delete, select

from core.indexing import changes, generations
from core.indexing.packing import unpack
from core.indexing.store import Store
from core.retrieval.terms import index_terms
from storage import pages as stored_pages
from storage.errors import StorageError
from storage.files import content_hash
from storage.keywords import keyword_index
from storage.models import Document, Generation, Job, StoredPage
from storage.states import Stage, State

_BATCH_PAGES = 128


@dataclass(frozen=True)
class Finding:
    """Something that was wrong. If `mended`, it is rebuilt or queued to be."""

    problem: str
    mended: bool


def examine(store: Store) -> list[Finding]:
    """Reads every file, page and vector. Safe while other processes use the library."""
    with store.explaining():
        if damage := store.catalog.damage():
            way_out = f"add the PDFs in {store.files.home / 'files'} to a new library"
            return [Finding(f"The catalog is damaged ({damage[0]}): {way_out}.", mended=False)]
        findings = []
        with store.write() as session:
            if keyword_index(session).repair():
                findings.append(Finding("The keyword index was damaged.", mended=True))
            documents = session.exec(select(Document)).all()
        for document in documents:
            findings += _examine_document(store, document)
    store.tidy(patience=1)
    return findings


def _examine_document(store: Store, document: Document) -> Iterator[Finding]:
    with store.read() as session:
        jobs = session.exec(select(Job).filter_by(document_id=document.id)).all()
    path = store.files.kept(document.key)
    if not path.is_file() or content_hash(path) != document.checksum:
        with store.read() as session:
            if session.get(Document, document.id):
                problem = "the library's copy is missing or damaged: remove it and add it again"
                yield Finding(f"{document.name}: {problem}.", mended=False)
        return
    read = sum(job.done for job in jobs if job.stage == Stage.READ)
    try:
        if _mend_terms(store, document, read):
            yield Finding(f"{document.name}: its keywords were out of date.", mended=True)
    except (zlib.error, LookupError):
        with store.write() as session:
            if current := session.get(Document, document.id):
                _start_over(session, current)
        if current:
            yield Finding(f"{document.name}: its stored pages were damaged.", mended=True)
        return
    for job in jobs:
        if job.stage == Stage.ENCODE and _mend_vectors(store, document, job):
            yield Finding(f"{document.name}: its vectors were missing or damaged.", mended=True)


def _mend_terms(store: Store, document: Document, read: int) -> bool:
    mended = False
    for first in range(1, read + 1, _BATCH_PAGES):
        numbers = range(first, min(first + _BATCH_PAGES, read + 1))
        with store.read() as session:
            if not _stale_terms(session, document, numbers):
                continue
        with store.write() as session:
            stored_pages.put(session, _stale_terms(session, document, numbers))
        mended = True
    return mended


def _stale_terms(
    session: Session, document: Document, numbers: Sequence[int]
) -> list[tuple[StoredPage, list[str]]]:
    stored = stored_pages.get(session, document.id, numbers)
    if len(stored) < len(numbers):
        raise LookupError("pages are missing")
    expected = ((page, index_terms(unpack(page.packed).text)) for page in stored)
    index = keyword_index(session)
    return [(page, terms) for page, terms in expected if index.get(page.id) != terms]


def _start_over(session: Session, document: Document) -> None:
    session.exec(delete(StoredPage).where(col(StoredPage.document_id) == document.id))
    session.exec(delete(Job).where(col(Job.document_id) == document.id))
    changes.queue(session, document)


def _mend_vectors(store: Store, document: Document, job: Job) -> bool:
    if job.state == State.PENDING or not job.done:
        return False
    try:
        store.files.table(job.id).verify(job.done)
    except StorageError:
        store.check()
        with store.write() as session:
            if current := session.get(Job, job.id):
                generation = session.get_one(Generation, job.generation_id)
                session.delete(current)
                session.add(generations.encoding_job(document, generation))
        return current is not None
    return False
