"""Searching a library that other threads and processes are changing."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from sqlmodel import Session, col, select

from core.encoders.loading import Encoder, load_encoder
from core.errors import CmdrError, NotFoundError
from core.indexing import generations, leases, names
from core.indexing.processes import live_workers
from core.indexing.shelf import CatalogShelf, volumes
from core.indexing.store import Store
from core.retrieval.judging import listed
from core.retrieval.results import SearchOptions, SearchResult
from core.retrieval.searcher import Searcher
from core.retrieval.shelf import Volume
from core.settings import MAX_HITS, MAX_QUESTION_CHARS
from storage.models import Document, Job, State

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
    def __init__(self, store: Store, shelf: CatalogShelf) -> None:
        self.searcher = Searcher(shelf)
        self._store = store
        self._loaded: set[tuple[str, str | None]] = set()
        self._warm = False
        self._lock = threading.Lock()

    def search(self, query: str, options: SearchOptions) -> SearchResult:
        query = checked_question(query)
        if not 1 <= options.k <= MAX_HITS:
            raise CmdrError(f"The number of hits must be from 1 to {MAX_HITS:,}, not {options.k}.")
        notices = self._attend_to_unfinished(options.docs)
        result = self.consistently(
            options.docs,
            lambda found, encoder: self.searcher.search(query, found, encoder, options),
        )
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
                self._loaded |= {(volume.key, None) for volume in found}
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
            gone = {key for key, _ in self._loaded} - {volume.key for volume in current}
            self._loaded = {(key, index) for key, index in self._loaded if key not in gone}
        for key in gone:
            self.searcher.forget(key)
        return current

    def load_next(self) -> bool:
        """Load one newly indexed volume, so that no search waits for it. False if none is left."""
        for volume in self.forget_removed():
            if volume.index and (volume.key, volume.index) not in self._loaded:
                with self._lock:
                    self._loaded.add((volume.key, volume.index))
                with suppress(CmdrError):  # A search of that volume reports it.
                    self.searcher.prepare(volume)
                    if not self._warm:  # The first search also loads the reranker and the kernels.
                        self.search("introduction", SearchOptions(docs=(volume.key,)))
                        self._warm = True
                return True
        return False

    def write_caches(self, keys: Collection[str]) -> None:
        """Spare the next process the work of laying these volumes out, and keep none in memory."""
        for volume in self.forget_removed():
            if volume.index and volume.key in keys:
                with suppress(CmdrError):  # A search of that volume reports it.
                    self.searcher.prepare(volume)
                self.searcher.forget(volume.key)

    def _attend_to_unfinished(self, docs: Sequence[str]) -> tuple[str, ...]:
        """Move the documents asked for up the queue, and tell of any that cannot answer yet."""
        with self._store.read() as session:
            jobs = select(Job.document_id).where(Job.state != State.DONE)
            among = select(Document).where(col(Document.id).in_(jobs))
            unfinished = session.exec(among.order_by(col(Document.wanted).desc())).all()
            if not unfinished:
                return ()
            asked = {document.key for document in names.find_all(session, docs)}
            scope = [d for d in unfinished if (d.key in asked if docs else not d.replaces)]
            readable = {volume.key for volume in volumes(session, docs)}
            idle = not live_workers(session)
        if docs and scope and not (scope[0] is unfinished[0] and scope[0].wanted):
            with suppress(CmdrError), self._store.write() as session:  # The disk may be full.
                leases.hurry(session, [document.key for document in scope])
        notices = []
        if unread := [document.name for document in scope if document.key not in readable]:
            notices.append(f"Not searched, until read: {listed(unread)}.")
        return (*notices, _RESUME) if scope and idle else tuple(notices)


def readable_volumes(session: Session, docs: Sequence[str]) -> list[Volume]:
    """At least one volume, or the reason why there is none."""
    if found := volumes(session, docs):
        return found
    if session.exec(select(Document.id)).first() is None:
        raise CmdrError(
            "The library is empty: add a PDF first, with `cmdr add FILE` or in the app."
        )
    way_out = "try again in a moment." if live_workers(session) else _RESUME
    raise CmdrError(f"The text of {', '.join(docs) or 'the library'} is not read yet: {way_out}")
