"""Runs BERT on the CPU through ONNX Runtime, for ColBERT and the reranker. It needs no torch."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from core.encoders.graphs import FULL_RANGE, kept_graph, open_graph, weight_limit

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from core.encoders.bert_graph import Bert

# Raise it with any change to the graph or the calibration text, so that cached graphs are rebuilt.
GRAPH_VERSION = 3
CALIBRATION_TEXT = Path(__file__).with_name("calibration.txt")


def is_plain_bert(settings: Mapping[str, Any]) -> bool:
    """Whether a checkpoint's `config.json` describes the architecture that the graph builds."""
    return (
        settings.get("model_type") == "bert"
        and settings.get("hidden_act", "gelu") == "gelu"
        and settings.get("position_embedding_type", "absolute") == "absolute"
    )


class BertRuntime:
    """One sequence a call, on the caller's own thread.

    So a result never depends on a batch, a question never queues behind a document, and no
    thread spins. Callers get their parallelism by calling from several threads.
    """

    def __init__(self, key: str, read: Callable[[], "Bert"], tokenizer: "Tokenizer") -> None:
        """`key` names the weights; `read` is called only if they have not been converted yet."""
        self._limit = weight_limit()
        self._session = kept_graph(
            f"{GRAPH_VERSION} {self._limit} {key}", lambda: _convert(read(), tokenizer, self._limit)
        )

    def run(
        self, ids: Sequence[int], attended: int | None = None, types: Sequence[int] | None = None
    ) -> NDArray[np.float32]:
        """(tokens, outputs). Tokens past the first `attended` read the others but are not read."""
        return self._session.run(None, _inputs(ids, attended, types))[0][0]

    def describe(self) -> str:
        precision = "int8" if self._limit == FULL_RANGE else "int8 with 7-bit weights"
        return f"CPU, {precision}, ONNX Runtime fused attention"


def _inputs(
    ids: Sequence[int], attended: int | None = None, types: Sequence[int] | None = None
) -> dict[str, NDArray[Any]]:
    return {
        "ids": np.array([ids], np.int64),
        "types": np.array([types or [0] * len(ids)], np.int64),
        "attended": np.array([attended or len(ids)], np.int64),
    }


def _convert(bert: "Bert", tokenizer: "Tokenizer", limit: int) -> bytes:
    from core.encoders.bert_graph import CalibrationGraph, IntegerGraph

    graph = CalibrationGraph(bert)
    session = open_graph(graph.build())
    positions = bert.settings["max_position_embeddings"]
    runs = [
        session.run(None, graph.constants | _inputs(tokenizer.encode(text).ids[:positions]))
        for text in CALIBRATION_TEXT.read_text(encoding="utf-8").split("\n\n")
    ]
    peaks = {
        output.name: np.max(values, axis=0)
        for output, *values in zip(session.get_outputs(), *runs, strict=True)
    }
    return IntegerGraph(bert, peaks, limit).build()
