"""A small cross-encoder that reads a question and a passage together."""

import threading
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from core.encoders import checkpoints
from core.encoders.bert_runtime import BertRuntime, is_plain_bert
from core.encoders.hardware import cpu_threads
from core.encoders.threads import map_ahead, right_of_way
from core.encoders.tokens import read_tokenizer, well_formed
from core.encoders.weights import Dense, read_weights
from core.errors import CmdrError

if TYPE_CHECKING:
    from core.encoders.bert_graph import Bert

DEFAULT = "cross-encoder/ms-marco-MiniLM-L6-v2"

_loading = threading.Lock()


class Reranker:
    """Safe to call from several threads at once."""

    def __init__(self, checkpoint: str) -> None:
        revision, settings = checkpoints.identify(checkpoint)
        classifies = "BertForSequenceClassification" in settings.get("architectures", ())
        if not (classifies and is_plain_bert(settings)):
            raise CmdrError(f"{checkpoint} is not a BERT cross-encoder; choose one like {DEFAULT}.")
        folder = checkpoints.fetch(checkpoint, revision)
        self._tokenizer = read_tokenizer(folder)
        self._tokenizer.enable_truncation(settings["max_position_embeddings"])
        self._runtime = BertRuntime(revision, lambda: _read_bert(folder, settings), self._tokenizer)
        self._threads = cpu_threads()

    @right_of_way.taken()
    def score(self, question: str, passages: Sequence[str]) -> NDArray[np.float32]:
        """A logit for each passage, whatever the others. One too long for the model is cut."""
        logits = map_ahead(partial(self._score, question), passages, self._threads)
        return np.fromiter(logits, np.float32)

    def _score(self, question: str, passage: str) -> float:
        pair = self._tokenizer.encode(well_formed(question), well_formed(passage))
        return self._runtime.run(pair.ids, types=pair.type_ids)[0, -1]


def load_reranker(checkpoint: str = DEFAULT) -> Reranker:
    """Loaded once for the process, and downloaded first if need be."""
    with _loading:
        return _cached(checkpoint)


_cached = cache(Reranker)


def _read_bert(folder: Path, settings: dict[str, Any]) -> "Bert":
    from core.encoders.bert_graph import Bert

    weights = {name.removeprefix("bert."): value for name, value in read_weights(folder).items()}
    head = [
        Dense(weights["pooler.dense.weight"], weights["pooler.dense.bias"], tanh=True),
        Dense(weights["classifier.weight"], weights["classifier.bias"]),
    ]
    return Bert(settings, weights, head, classifier=True)
