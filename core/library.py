"""The one facade that interfaces call."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace as updated
from pathlib import Path

from sqlmodel import Session

from core.answering import asking
from core.answering.answer import Answer, Turn
from core.answering.endpoint import Endpoint
from core.documents.page import Box, Page
from core.documents.readers import Readers
from core.encoders.loading import Encoder, load_encoder, load_models
from core.encoders.recipe import Recipe, resolve_recipe
from core.errors import CmdrError, NotFoundError
from core.indexing import changes, generations, names, origins
from core.indexing.adding import take_in
from core.indexing.doctor import Finding, examine
from core.indexing.extras import needing
from core.indexing.generations import Choices, RecipeError
from core.indexing.origins import Origin
from core.indexing.rounds import Cluster
from core.indexing.searching import Searching, checked_question, readable_volumes
from core.indexing.shelf import CatalogShelf, volumes
from core.indexing.stages import CHECKPOINT_SECONDS
from core.indexing.status import DocumentStatus, statuses
from core.indexing.store import Store
from core.indexing.upkeep import LibraryState, Upkeep
from core.indexing.waiting import Jobs, OnProgress
from core.retrieval.results import Heatmap, SearchOptions, SearchResult
from core.retrieval.shelf import Volume
from core.settings import Settings
from storage.models import Document

__all__ = ["Choices", "DocumentStatus", "Finding", "Library", "LibraryState", "Origin"]


class Library:
    """Documents in a folder or on shared storage, safe between threads, processes and machines.

    `doc` is a document's display name, or its key. Every failure is a `CmdrError`.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._store = Store(settings)
        self.location = self._store.location
        self.shelf = CatalogShelf(self._store)
        self._readers = Readers()
        self._jobs = Jobs(self._store, self._readers)
        self._searching = Searching(self._store, self.shelf, self._readers)
        self._upkeep: Upkeep | None = None
        self._closing = ExitStack()
        self._closing.callback(self._store.close)
        self._closing.callback(self._readers.close)
        self._store.check()
        self._store.tidy_here()

    def start(self) -> None:
        """Until `close`, keep the encoder loaded and run jobs, interrupted ones included."""
        if self._upkeep is None:
            self._closing.enter_context(self._jobs.running())
            self._upkeep = Upkeep(self._searching, self._readers, self.recipe, self._jobs.changed)
            self._closing.callback(self._upkeep.stop)

    def connect_ray(self, address: str) -> None:
        """`use_cluster`, with the Ray cluster whose head is at HOST:PORT, or "auto"."""
        with needing("ray"):
            from core.indexing.ray_cluster import RayCluster

        self.use_cluster(self._closing.enter_context(closing(RayCluster(address))))

    def use_cluster(self, cluster: Cluster) -> None:
        """From now on, `wait` has it do the OCR and the encoding."""
        self._jobs.cluster = cluster

    def close(self) -> None:
        self._closing.close()

    def state(self) -> LibraryState:
        state = self._upkeep.state if self._upkeep else LibraryState()
        return updated(state, error=state.error or self._jobs.error)

    # What it holds

    def documents(self) -> list[DocumentStatus]:
        with self._store.snapshot() as connection:
            return statuses(connection)

    def document(self, doc: str) -> DocumentStatus:
        with self._store.read() as session:
            return statuses(session.connection(), [names.find(session, doc).key])[0]

    def volumes(self, docs: Sequence[str] = ()) -> list[Volume]:
        with self._store.read() as session:
            return volumes(session, docs)

    def origins(self) -> dict[str, Origin]:
        """By place: see `set_origin`."""
        with self._store.read() as session:
            return origins.origins(session)

    def recipe(self, choices: Choices | None = None) -> Recipe:
        """The library's recipe, or the default for a new library; with `choices` laid over it."""
        with self._store.read() as session:
            current = generations.recipe_of(generations.live(session))
        return choices.over(current) if choices else current or resolve_recipe()

    def upcoming_recipe(self) -> Recipe | None:
        """That of an unfinished reindex."""
        with self._store.read() as session:
            return generations.recipe_of(generations.upcoming(session))

    def encoder(self) -> Encoder:
        return load_encoder(self.recipe())

    # Changing it

    def add(
        self,
        path: Path,
        *,
        name: str | None = None,
        password: str | None = None,
        replace: bool = False,
        recipe: Recipe | None = None,
    ) -> DocumentStatus:
        """Take a file in and queue it. With `replace`, it succeeds the document of its name."""
        key = take_in(
            self._store,
            self._readers,
            path,
            name=name or path.name,
            password=password,
            replace=replace,
            recipe=recipe,
            ready_recipe=self._ready_recipe,
        )
        self._jobs.wake()
        if replace:
            self._store.tidy_if_needed()
        return self.document(key)

    def add_sample(self) -> DocumentStatus:
        from core.sample import SAMPLE_NAME, write_sample

        with self.incoming() as scratch:
            write_sample(scratch / SAMPLE_NAME)
            return self.add(scratch / SAMPLE_NAME)

    def incoming(self) -> AbstractContextManager[Path]:
        """A private folder for a file on its way in. It does not outlast even a crash."""
        return self._store.incoming()

    def wait(
        self, docs: Sequence[str] = (), on_progress: OnProgress | None = None
    ) -> list[DocumentStatus]:
        """Until these documents, or all, have settled. Runs their jobs unless someone else does."""
        settled, worked = self._jobs.wait(docs, on_progress)
        if worked:
            self._readers.rest()
        # Caches are each machine's own, and one that feeds a cluster may never search.
        if worked and not (self._jobs.cluster and self.settings.catalog):
            self._searching.write_caches({status.key for status in settled})
        return settled

    def cancel(self, doc: str) -> None:
        self._change(doc, changes.cancel)

    def retry(self, doc: str) -> None:
        self._change(doc, changes.retry)

    def rename(self, doc: str, name: str) -> None:
        self._change(doc, lambda session, document: changes.rename(session, document, name))

    def set_collections(self, doc: str, collections: Sequence[str]) -> None:
        self._change(doc, lambda _, document: changes.set_collections(document, collections))

    def set_origin(self, doc: str, place: str, stamp: str) -> None:
        """Note that the file at `place` gave this document, when it was as `stamp` says."""
        with self._store.write() as session:
            origins.note(session, names.find(session, doc), place, stamp)

    def remove(self, doc: str) -> None:
        """Nothing of the document is left, on the disk or in memory."""
        with self._store.explaining():
            # Overwriting the pages and keywords takes up to the catalog's size again, in its log.
            self._store.files.make_room(self._store.catalog.size())
        self._change(doc, changes.remove)
        self._searching.forget_removed()
        self._store.tidy(patience=5 * CHECKPOINT_SECONDS)

    def reindex(self, recipe: Recipe) -> None:
        """Queue every document for encoding anew. The old vectors answer until all are done."""
        if not self._jobs.cluster:
            load_encoder(recipe)
        with self._changing() as session:
            generations.begin(session, recipe)

    def cancel_reindex(self) -> None:
        with self._changing() as session:
            if not generations.abandon(session):
                raise CmdrError("No reindex is under way, so there is nothing to cancel.")

    def doctor(self) -> list[Finding]:
        """Check everything, and queue the rebuilding of whatever is derived and damaged."""
        return examine(self._store)

    # Reading it

    def search(self, query: str, options: SearchOptions | None = None) -> SearchResult:
        return self._searching.search(query, options or SearchOptions())

    def ask(
        self,
        query: str,
        options: SearchOptions,
        endpoint: Endpoint | None = None,
        history: Sequence[Turn] = (),
    ) -> Generator[Answer, None, None]:
        return asking.ask(self, query, options, endpoint, history)

    def heatmap(self, query: str, doc: str, page: int) -> Heatmap:
        query, searcher = checked_question(query), self._searching.searcher
        self.file(doc, [page])
        return self._searching.consistently(
            [doc], lambda found, encoder: searcher.heatmap(query, found[0], page, encoder)
        )

    def relevance(self, query: str, doc: str) -> list[float]:
        query, searcher = checked_question(query), self._searching.searcher
        return self._searching.consistently(
            [doc], lambda found, encoder: searcher.relevance(query, found[0], encoder)
        )

    def page(self, doc: str, number: int) -> Page:
        return self.pages_around(doc, number, 0)[0]

    def pages_around(self, doc: str, number: int, reach: int) -> list[Page]:
        """A page and those within `reach` of it, in order."""
        with self._store.read() as session:
            (volume,) = readable_volumes(session, [doc])
        _check_pages(volume.name, volume.pages, [number])
        return list(self.shelf.pages(volume, range(number - reach, number + reach + 1)))

    def render(self, doc: str, number: int, width: int) -> bytes:
        return self._readers.render(self.file(doc, [number]), number, width)

    def highlighted_pdf(self, doc: str, marks: Mapping[int, Sequence[Box]]) -> bytes:
        return self._readers.highlighted(self.file(doc, list(marks)), marks)

    def file(self, doc: str, pages: Sequence[int] = ()) -> Path:
        """The library's copy of a document, which must have these pages."""
        with self._store.read() as session:
            document = names.find(session, doc)
        _check_pages(document.name, document.pages, pages)
        with self._store.explaining():
            return self._store.files.pdf(document.key)

    def _ready_recipe(self, asked: Recipe | None) -> Recipe:
        try:
            recipe = asked or self.recipe()
            # A running server has the model already, and must not keep a new file waiting for it.
            # A cluster's model may not even fit this machine.
            if not self._jobs.cluster and (asked or not self._jobs.attended()):
                load_models(recipe)
        except CmdrError as error:
            raise RecipeError(str(error)) from error
        return recipe

    def _change(self, doc: str, change: Callable[[Session, Document], None]) -> None:
        with self._changing() as session:
            change(session, names.find(session, doc))

    @contextmanager
    def _changing(self) -> Iterator[Session]:
        with self._store.write() as session:
            yield session
            changes.publish(session)
        self._store.tidy_if_needed()


def _check_pages(name: str, count: int, numbers: Sequence[int]) -> None:
    for number in numbers:
        if not 1 <= number <= count:
            raise NotFoundError(f"{name} has no page {number}: its pages are 1 to {count}.")
