"""The questions' documents under any recipe, without a change to the user's library."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from core.encoders.recipe import Recipe
from core.errors import CmdrError
from core.evaluation.questions import Question, find_documents
from core.library import DocumentStatus, Library
from core.settings import Settings

Wait = Callable[[Library, Sequence[str]], Sequence[DocumentStatus]]


@dataclass(frozen=True)
class Index:
    """A library that holds the documents, and what it calls each of the questions' names."""

    library: Library
    names: Mapping[str, str]


@dataclass(frozen=True)
class Workbench:
    """Lends the user's library where its recipe fits, and makes scratch libraries otherwise.

    Attributes:
        documents: the user's library, or a folder of the files that the questions name.
        work: where scratch libraries go. One found there is finished and used again.
        wait: `Library.wait`, or something that also shows progress.
    """

    questions: Sequence[Question]
    documents: Library | Path
    work: Path
    wait: Wait = Library.wait

    def stored_recipe(self, recipe: Recipe) -> Recipe:
        """That of the index which serves `recipe`. An unpooled one serves every pooling factor."""
        own = self.documents
        if isinstance(own, Library) and own.recipe() == recipe:
            return recipe
        return replace(recipe, pool=1)

    @contextmanager
    def open(self, stored: Recipe) -> Iterator[Index]:
        """An index made with `stored`. Every question is checked before anything is encoded."""
        own = self.documents
        if isinstance(own, Library) and own.recipe() == stored:
            found = find_documents(self.questions, own.document, _pages)
            _require_ready(list(found.values()), "`cmdr retry` finishes it")
            yield Index(own, {doc: status.doc for doc, status in found.items()})
            return
        digest = hashlib.sha256(repr(stored).encode()).hexdigest()[:12]
        folder = self.work / f"{stored.encoder}-w{stored.window}-s{stored.stride}-{digest}"
        with closing(Library(Settings(folder=folder))) as scratch:
            found = find_documents(
                self.questions, lambda doc: self._add(scratch, doc, stored), _pages
            )
            settled = self.wait(scratch, [status.key for status in found.values()])
            _require_ready(settled, "run this again with --work, which keeps what is done")
            names = {status.key: status.doc for status in settled}
            yield Index(scratch, {doc: names[status.key] for doc, status in found.items()})

    def _add(self, scratch: Library, doc: str, recipe: Recipe) -> DocumentStatus:
        own = self.documents
        path = own.file(doc) if isinstance(own, Library) else own / doc
        if not path.is_file():
            raise CmdrError(f'{own} has no file named "{doc}": check the name.')
        return scratch.add(path, name=doc, replace=True, recipe=recipe)


def _pages(document: DocumentStatus) -> int:
    return document.pages


def _require_ready(documents: Sequence[DocumentStatus], way_out: str) -> None:
    """Figures from half an index would mislead."""
    for each in documents:
        if each.status != "ready":
            raise CmdrError(
                f"{each.doc} is not fully indexed ({each.error or each.status}): {way_out}."
            )
