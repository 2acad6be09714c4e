"""Runs BERT on the CPU through ONNX Runtime, for ColBERT and the reranker. It needs no torch."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime
from filelock import FileLock
from numpy.typing import NDArray
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf
from platformdirs import user_cache_path

from core.errors import CmdrError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from core.encoders.bert_graph import Bert

# Raise it with any change to the graph or the calibration text, so that cached graphs are rebuilt.
GRAPH_VERSION = 3
CALIBRATION_TEXT = Path(__file__).with_name("calibration.txt")
FULL_RANGE, HALF_RANGE = 127, 64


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
        name = hashlib.sha256(f"{GRAPH_VERSION} {self._limit} {key}".encode()).hexdigest()[:24]
        file = user_cache_path("cmdr", appauthor=False) / "graphs" / f"{name}.onnx"
        try:
            self._session = _open_cached(file, lambda: _convert(read(), tokenizer, self._limit))
        except OSError as error:
            raise CmdrError(
                f"Could not keep the converted model in {file.parent} ({error.strerror}); "
                "make room there or make it writable."
            ) from error

    def run(
        self, ids: Sequence[int], attended: int | None = None, types: Sequence[int] | None = None
    ) -> NDArray[np.float32]:
        """(tokens, outputs). Tokens past the first `attended` read the others but are not read."""
        return self._session.run(None, _inputs(ids, attended, types))[0][0]

    def describe(self) -> str:
        precision = "int8" if self._limit == FULL_RANGE else "int8 with 7-bit weights"
        return f"CPU, {precision}, ONNX Runtime fused attention"


def weight_limit() -> int:
    """The largest weight that this CPU multiplies exactly.

    Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 127 saturates and
    2 × 255 × 64 does not. Trying it is surer than reading processor flags.
    """
    from onnx import parser

    model = parser.parse_model(
        '<ir_version: 10, opset_import: ["" : 21]>'
        "probe (uint8[8, 64] a, int8[64, 64] b) => (int32[8, 64] c) { c = MatMulInteger(a, b) }"
    )
    inputs = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 64), FULL_RANGE, np.int8)}
    (sums,) = _open(model.SerializeToString()).run(None, inputs)
    return FULL_RANGE if (sums == 64 * 255 * FULL_RANGE).all() else HALF_RANGE


def _inputs(
    ids: Sequence[int], attended: int | None = None, types: Sequence[int] | None = None
) -> dict[str, NDArray[Any]]:
    return {
        "ids": np.array([ids], np.int64),
        "types": np.array([types or [0] * len(ids)], np.int64),
        "attended": np.array([attended or len(ids)], np.int64),
    }


def _open(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # The graph is fused already, and a memory plan for each length would only pile up.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _open_cached(file: Path, build: Callable[[], bytes]) -> onnxruntime.InferenceSession:
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if file.is_file():
            try:
                return _open(file)
            except (InvalidProtobuf, InvalidArgument, Fail):
                file.unlink()
        graph = build()
        with file.with_suffix(".part").open("wb") as part:
            part.write(graph)
            part.flush()
            os.fsync(part.fileno())
        file.with_suffix(".part").replace(file)
        return _open(file)


def _convert(bert: "Bert", tokenizer: "Tokenizer", limit: int) -> bytes:
    from core.encoders.bert_graph import CalibrationGraph, IntegerGraph

    graph = CalibrationGraph(bert)
    session = _open(graph.build())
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
