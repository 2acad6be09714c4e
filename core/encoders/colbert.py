"""The text encoder: ColBERT over a page's words."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from core.encoders.bert_runtime import BertRuntime, is_plain_bert
from core.encoders.colbert_checkpoint import ColbertCheckpoint, projection_layers, read_colbert
from core.encoders.encoder import EncodedWindow, PageSource
from core.encoders.hardware import cpu_threads, usable_gpu
from core.encoders.passages import PASSAGE_TOKENS, Passage, cut_passages
from core.encoders.threads import map_ahead
from core.encoders.tokens import well_formed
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
        self._checkpoint = checkpoint
        self._conventions = checkpoint.conventions
        self._runtime = runtime
        self._threads = threads
        # Less [CLS], the marker and [SEP].
        self._room = checkpoint.positions - 3
        self.dim = runtime.run([self._conventions.end]).shape[1]

    def units(self, source: PageSource, numbers: range, window: int) -> Iterator[Passage]:
        longest = min(PASSAGE_TOKENS, self._room // window)
        for page in source.pages(numbers):
            yield from cut_passages(page, self._checkpoint.tokenizer, longest)

    def encode_windows(
        self, windows: Iterable[Window[Passage]], source: PageSource
    ) -> Iterator[EncodedWindow]:
        return map_ahead(self._encode_window, windows, self._threads)

    def encode_query(self, text: str) -> QueryVectors:
        form = self._conventions
        pieces = self._checkpoint.tokenizer.encode(well_formed(text), add_special_tokens=False)
        ids = [*form.query_start, *pieces.ids[: self._room], form.end]
        padded = ids + [form.mask] * (form.query_length - len(ids))
        vectors = self._runtime.run(padded, len(padded if form.attends_to_padding else ids))
        spans = np.zeros((len(padded), 2), np.int32)
        spans[len(form.query_start) : len(ids) - 1] = np.reshape(
            pieces.offsets[: self._room], (-1, 2)
        )
        return QueryVectors(unit_length(vectors), spans)

    def describe(self) -> str:
        return self._runtime.describe()

    def _encode_window(self, window: Window[Passage]) -> EncodedWindow:
        ids, rows = list(self._conventions.passage_start), []
        for passage in window.units:
            rows.append(len(ids) + passage.kept)
            ids += passage.ids.tolist()
        vectors = self._runtime.run([*ids, self._conventions.end])
        patches = Patches(
            unit_length(vectors[np.concatenate(rows)]),
            np.concatenate([passage.boxes for passage in window.units]),
            np.concatenate([passage.offsets for passage in window.units]),
        )
        return EncodedWindow(window, patches, [len(own) for own in rows])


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
