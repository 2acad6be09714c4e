"""What a long-running process does in the background so that no search has to wait."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np

from core.documents.readers import Readers
from core.encoders.loading import load_models, pace_notice, unused_gpu_notice
from core.encoders.pooling import pool
from core.encoders.recipe import Recipe
from core.indexing.failures import cause_of
from core.indexing.searching import Searching

# How soon another process's changes are noticed.
_POLL_SECONDS = 1
# A failed download is tried again, since the network may be back.
_RETRY_SECONDS = 30
_STOP_SECONDS = 5

TEXT_ONLY = "Only text is searched: a picture counts by the words in it and around it."
STOCK_WEIGHTS = "The encoder runs on stock weights, not the paper's: no adapter is loaded."


@dataclass(frozen=True)
class LibraryState:
    """`loading` is True until the encoder is in memory; `error` says why it cannot be."""

    loading: bool = False
    error: str | None = None
    notices: tuple[str, ...] = ()


class Upkeep:
    """Loads the encoder, then keeps memory in step with the library until `stop`."""

    def __init__(
        self,
        searching: Searching,
        readers: Readers,
        recipe: Callable[[], Recipe],
        changed: threading.Event,
    ) -> None:
        self.state = LibraryState(loading=True)
        self._searching, self._readers = searching, readers
        self._recipe, self._changed = recipe, changed
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="cmdr-upkeep", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._changed.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        loaded = None
        while not self._stopping.is_set():
            try:
                if (recipe := self._recipe()) != loaded:
                    load_models(recipe)
                    self.state, loaded = LibraryState(notices=_notices(recipe)), recipe
                self._searching.load_new(self._stopping)
                _warm_up()
                self._readers.warm()  # Fresh ones take the place of those that have gone to rest.
                if self._changed.wait(_POLL_SECONDS):
                    self._changed.clear()
            except Exception as error:  # noqa: BLE001 - shown on the screen.
                self.state, loaded = LibraryState(error=cause_of(error)), None
                self._stopping.wait(_RETRY_SECONDS)


@cache
def _warm_up() -> None:
    """These hold the interpreter for a second or two, which searches of a new file would feel."""
    from core.retrieval import context

    context.compile_kernels()
    import_module("core.retrieval.searcher")
    import_module("storage.vectors")
    pool(np.eye(2, dtype=np.float32), 2)


def _notices(recipe: Recipe) -> tuple[str, ...]:
    notices = (
        TEXT_ONLY if recipe.encoder == "text" else None,
        None if recipe.adapter else STOCK_WEIGHTS,
        unused_gpu_notice(),
        pace_notice(recipe),
    )
    return tuple(filter(None, notices))
