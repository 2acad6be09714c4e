"""Graphs for ONNX Runtime. Each is built once and then kept, so most runs never import `onnx`."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock
from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf
from platformdirs import user_cache_path

from core.errors import CmdrError

FUSED = "com.microsoft"
FULL_RANGE, HALF_RANGE = 127, 64
AS_BUILT = GraphOptimizationLevel.ORT_DISABLE_ALL


def open_graph(
    model: Path | bytes, level: GraphOptimizationLevel = AS_BUILT, save_as: str = ""
) -> InferenceSession:
    """It runs on the caller's own thread. `save_as` gets the graph as optimised to `level`."""
    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = level
    options.optimized_model_filepath = save_as
    options.enable_mem_pattern = False  # A plan for each size of input would only pile up.
    return InferenceSession(model, options, providers=["CPUExecutionProvider"])


def kept_graph(
    key: str, build: Callable[[], bytes], level: GraphOptimizationLevel = AS_BUILT
) -> InferenceSession:
    """`build` is called only if no sound graph is kept under `key`."""
    name = hashlib.sha256(key.encode()).hexdigest()[:24]
    file = user_cache_path("cmdr", appauthor=False) / "graphs" / f"{name}.onnx"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if file.is_file():
                try:
                    return open_graph(file, level)
                except (InvalidProtobuf, InvalidArgument, Fail):
                    file.unlink()
            _write(file, build())
            return open_graph(file, level)
    except OSError as error:
        raise CmdrError(
            f"Could not keep the converted model in {file.parent} ({error.strerror}); "
            "make room there or make it writable."
        ) from error


def weight_limit() -> int:
    """The largest weight that this CPU multiplies exactly.

    Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 127 saturates and
    2 × 255 × 64 does not. Trying it is surer than reading processor flags.
    """
    probe = (
        '<ir_version: 10, opset_import: ["" : 21]>'
        "probe (uint8[8, 64] a, int8[64, 64] b) => (int32[8, 64] c) { c = MatMulInteger(a, b) }"
    )

    def build() -> bytes:
        from onnx import parser

        return parser.parse_model(probe).SerializeToString()

    inputs = {"a": np.full((8, 64), 255, np.uint8), "b": np.full((64, 64), FULL_RANGE, np.int8)}
    (sums,) = kept_graph(probe, build).run(None, inputs)
    return FULL_RANGE if (sums == 64 * 255 * FULL_RANGE).all() else HALF_RANGE


def _write(file: Path, graph: bytes) -> None:
    with file.with_suffix(".part").open("wb") as part:
        part.write(graph)
        part.flush()
        os.fsync(part.fileno())
    file.with_suffix(".part").replace(file)
