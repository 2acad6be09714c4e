"""Searching a library that other threads and processes are changing."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from sqlmodel import Session, col, select

from core.documents.readers import Readers
from core.encoders.loading import Encoder, load_encoder
from core.errors import CmdrError, ConflictError, NotFoundError
from core.indexing import generations, leases, names
from core.indexing.processes import live_workers
from core.indexing.shelf import CatalogShelf, volumes
from core.indexing.store import Store
from core.retrieval.results import SearchOptions, SearchResult, listed
from core.retrieval.shelf import Volume
from core.settings import MAX_HITS, MAX_QUESTION_CHARS
from storage.models import Document, Job
from storage.states import Stage, State

if TYPE_CHECKING:
    from core.retrieval.searcher import Searcher

_RESUME = "`cmdr retry` finishes what is not fully indexed."

Result = TypeVar("Result")


def checked_question(query: str) -> str:
    if len(query) > MAX_QUESTION_CHARS:
        raise CmdrError(
            f"The question has {len(query):,} characters, over the limit of "
            f"{MAX_QUESTION_CHARS:,}: shorten it."
        )
    if not query.strip():
        raise CmdrError("The question is empty: type what you are looking for.")
    return names.storable(query)


class Searching:
    def __init__(self, store: Store, shelf: CatalogShelf, readers: Readers) -> None:
        self._store, self._shelf, self._readers = store, shelf, readers
        self._searcher: Searcher | None = None
        self._used: set[str] = set()
        self._prepared: set[tuple[str, str | int]] = set()
        self._warm = False
        self._lock = threading.Lock()

    @property
    def searcher(self) -> "Searcher":
        """Made when first needed: a command that does not search is spared the import of Numba."""
        from core.retrieval.searcher import Searcher

        with self._lock:
            self._searcher = self._searcher or Searcher(self._shelf)
            return self._searcher

    def search(self, query: str, options: SearchOptions) -> SearchResult:
        query = checked_question(query)
        if not 1 <= options.k <= MAX_HITS:
            raise CmdrError(f"The number of hits must be from 1 to {MAX_HITS:,}, not {options.k}.")
        self._hurry(options.docs)
        notices = self._unfinished_notices(options.docs)
        result = self.consistently(
            options.docs,
            lambda found, encoder: self.searcher.search(query, found, encoder, options),
        )
        if not options.docs:  # Whoever searches everything is most likely after this one.
            with suppress(NotFoundError):
                self._hurry([hit.doc for hit in result.hits[:1]])
        return replace(result, notices=result.notices + notices)

    def consistently(
        self, docs: Sequence[str], work: Callable[[list[Volume], Encoder | None], Result]
    ) -> Result:
        """Run `work` on one generation's volumes, and again if one of them vanishes under it."""
        while True:
            with self._store.read() as session:
                found = readable_volumes(session, docs)
                recipe = generations.recipe_of(generations.live(session))
            with self._lock:
                self._used.update(volume.key for volume in found)
            try:
                indexed = recipe and any(volume.index for volume in found)
                return work(found, load_encoder(recipe) if recipe and indexed else None)
            except NotFoundError:
                with self._store.read() as session:
                    if volumes(session, docs) == found:
                        raise

    def forget_removed(self) -> list[Volume]:
        """Free the memory of volumes that are gone, and give those that are left."""
        with self._lock:
            with self._store.read() as session:
                current = volumes(session)
            gone = self._used - {volume.key for volume in current}
            self._used -= gone
            self._prepared &= set(map(_version, current))
        for key in gone:
            self.searcher.forget(key)
        return current

    def load_new(self, stopping: threading.Event) -> None:
        """Load the volumes that are newly read or indexed, so that no search waits for them."""
        new = [v for v in self.forget_removed() if _version(v) not in self._prepared]
        held_back = cache(self._held_back)  # Asked when it matters, and anew after each load.
        for volume in sorted(new, key=lambda volume: volume.index is None):
            if stopping.is_set():
                return
            if volume.index or volume.key not in held_back():
                self._load(volume)
                held_back.cache_clear()

    def write_caches(self, keys: Collection[str]) -> None:
        """Spare the next process the work of laying these volumes out, and keep none in memory."""
        for volume in self.forget_removed():
            if volume.index and volume.key in keys:
                with suppress(CmdrError):  # A search of that volume reports it.
                    self.searcher.prepare(volume)
                self.searcher.forget(volume.key)

    def _load(self, volume: Volume) -> None:
        from core.indexing.structuring import read_packed

        with self._lock:
            self._prepared.add(_version(volume))
        with suppress(CmdrError):  # A search of that volume reports it.
            if volume.index is None:
                pages, outline = list(self._shelf.packed(volume)), self._shelf.outline(volume)
                self.searcher.hold(volume, self._readers.run(read_packed, pages, outline))
            else:
                self.searcher.prepare(volume)
            if volume.index and not self._warm:  # The first search also loads the kernels.
                self.search("introduction", SearchOptions(docs=(volume.key,)))
                self._warm = True
        with self._lock:  # Only now, so that one removed meanwhile is forgotten again.
            self._used.add(volume.key)

    def _held_back(self) -> Collection[str]:
        """The documents left to excerpts for now: those awaiting OCR, or all while any is read."""
        pending = select(Job.document_id).where(Job.state == State.PENDING)
        reading = pending.where(Job.stage == Stage.READ).exists()
        ocr = col(Document.id).in_(pending.where(Job.stage == Stage.OCR))
        with self._store.read() as session:
            return set(session.exec(select(Document.key).where(reading | ocr)))

    def _hurry(self, docs: Sequence[str]) -> None:
        """Move those of these documents that are unfinished to the head of the queue."""
        with self._store.read() as session:
            if not (docs and (unfinished := _unfinished(session))):
                return
            asked = {document.key for document in names.find_all(session, docs)}
        keys = [document.key for document in unfinished if document.key in asked]
        if keys and not (keys[0] == unfinished[0].key and unfinished[0].wanted):
            with suppress(CmdrError), self._store.write() as session:  # The disk may be full.
                leases.hurry(session, keys)

    def _unfinished_notices(self, docs: Sequence[str]) -> tuple[str, ...]:
        """Tell of the documents asked for that cannot answer yet."""
        with self._store.read() as session:
            if not (unfinished := _unfinished(session)):
                return ()
            asked = {document.key for document in names.find_all(session, docs)}
            scope = [d for d in unfinished if (d.key in asked if docs else not d.replaces)]
            readable = {volume.key for volume in volumes(session, docs)}
            idle = not live_workers(session.connection())
        notices = []
        if unread := [document.name for document in scope if document.key not in readable]:
            notices.append(f"Not searched, until read: {listed(unread)}.")
        return (*notices, _RESUME) if scope and idle else tuple(notices)


def _version(volume: Volume) -> tuple[str, str | int]:
    return volume.key, volume.index or volume.text_version


def _unfinished(session: Session) -> Sequence[Document]:
    """The one most lately asked for comes first."""
    jobs = select(Job.document_id).where(Job.state != State.DONE)
    among = select(Document).where(col(Document.id).in_(jobs))
    return session.exec(among.order_by(col(Document.wanted).desc())).all()


def readable_volumes(session: Session, docs: Sequence[str]) -> list[Volume]:
    """At least one volume, or the reason why there is none."""
    if found := volumes(session, docs):
        return found
    if session.exec(select(Document.id)).first() is None:
        raise ConflictError(
            "The library is empty: add a PDF first, with `cmdr add FILE` or in the app."
        )
    way_out = "try again in a moment." if live_workers(session.connection()) else _RESUME
    raise ConflictError(
        f"The text of {', '.join(docs) or 'the library'} is not read yet: {way_out}"
    )
