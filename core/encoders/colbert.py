"""The text encoder: ColBERT over a page's words."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from core.encoders.bert_runtime import BertRuntime, is_plain_bert
from core.encoders.colbert_checkpoint import ColbertCheckpoint, projection_layers, read_colbert
from core.encoders.colbert_inputs import ColbertInputs
from core.encoders.encoder import EncodedWindow, PageSource
from core.encoders.hardware import cpu_threads, usable_gpu
from core.encoders.passages import Passage
from core.encoders.threads import map_ahead
from core.encoders.vectors import Patches, QueryVectors, unit_length
from core.encoders.weights import lora_updates, read_weights
from core.encoders.windows import Window

if TYPE_CHECKING:
    from core.encoders.bert_graph import Bert


class Runtime(Protocol):
    """Token ids to one projected vector each: see `BertRuntime`."""

    def run(self, ids: Sequence[int], attended: int | None = None) -> NDArray[np.float32]: ...

    def describe(self) -> str: ...


class ColbertEncoder:
    reads_images = False

    def __init__(self, checkpoint: ColbertCheckpoint, runtime: Runtime, threads: int) -> None:
        self._inputs = ColbertInputs(checkpoint)
        self._runtime = runtime
        self._threads = threads
        self.dim = runtime.run([checkpoint.conventions.end]).shape[1]

    def units(self, source: PageSource, numbers: range, window: int) -> Iterator[Passage]:
        return self._inputs.passages(source, numbers, window)

    def encode_windows(
        self, windows: Iterable[Window[Passage]], source: PageSource
    ) -> Iterator[EncodedWindow]:
        return map_ahead(self._encode_window, windows, self._threads, background=True)

    def encode_query(self, text: str) -> QueryVectors:
        framed, spans = self._inputs.query(text)
        return QueryVectors(unit_length(self._runtime.run(framed.ids, framed.attended)), spans)

    def describe(self) -> str:
        return self._runtime.describe()

    def _encode_window(self, window: Window[Passage]) -> EncodedWindow:
        framed = self._inputs.window(window.units)
        patches = Patches(
            unit_length(self._runtime.run(framed.ids)[np.concatenate(framed.rows)]),
            np.concatenate([passage.boxes for passage in window.units]),
            np.concatenate([passage.offsets for passage in window.units]),
        )
        return EncodedWindow(window, patches, [len(own) for own in framed.rows])


def load_colbert(folder: Path, adapter: Path | None, key: str) -> ColbertEncoder:
    """On the fastest runtime for this model and machine. `key` names the merged weights."""
    checkpoint = read_colbert(folder)
    if usable_gpu() is None and is_plain_bert(checkpoint.settings):
        runtime = BertRuntime(key, lambda: _read_bert(checkpoint, adapter), checkpoint.tokenizer)
        return ColbertEncoder(checkpoint, runtime, cpu_threads())
    from core.encoders.torch_runtime import TorchRuntime

    # torch spreads one call over the cores by itself.
    return ColbertEncoder(checkpoint, TorchRuntime(checkpoint, adapter), threads=1)


def _read_bert(checkpoint: ColbertCheckpoint, adapter: Path | None) -> "Bert":
    from core.encoders.bert_graph import Bert

    weights = checkpoint.projection()
    for name, value in read_weights(checkpoint.folder).items():
        weights.setdefault(name.removeprefix("bert."), value)
    if adapter:
        for name, update in lora_updates(adapter, {n: w.shape for n, w in weights.items()}):
            weights[name] = weights[name] + update
    return Bert(checkpoint.settings, weights, projection_layers(weights), classifier=False)
