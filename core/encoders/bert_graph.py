"""BERT as an ONNX graph for one unpadded sequence, with its large products in 8-bit integers.

Plain 8-bit quantisation moves ColBERT's vectors noticeably, because a few channels and a few
tokens are far larger than the rest. So outlying channels are shifted from the activations into
the weights (SmoothQuant), and after the GELU every token has a scale of its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from core.encoders.graphs import FUSED
from core.encoders.weights import Dense, Weights

# Keeps a channel or token of zeros from being divided by.
TINY = np.float32(1e-6)


@dataclass(frozen=True, eq=False)
class Bert:
    """`weights` are named as in transformers' `BertModel`. A `classifier` outputs one token."""

    settings: Mapping[str, Any]
    weights: Weights
    head: Sequence[Dense]
    classifier: bool


class Graph:
    """Inputs: `ids` and `types`, (1, tokens); `attended`, (1,), how many tokens are attended to."""

    def __init__(self, bert: Bert) -> None:
        self.constants: dict[str, NDArray[Any]] = {}
        self._bert = bert
        self._nodes: list[onnx.NodeProto] = []
        self._numbers = count()
        self._outputs: list[str] = []

    def _node(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node. An input is another node's name, or a constant."""
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"c{next(self._numbers)}")
            if not isinstance(value, str):
                self.constants[names[-1]] = np.asarray(value)
        output = output or f"n{next(self._numbers)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _linears(self, x: str, layers: Sequence[str], spiky: bool = False) -> list[str]:
        """Apply each linear layer to x. In a `spiky` x, some tokens are far larger than others."""
        raise NotImplementedError

    def _forward(self) -> str:
        bert = self._bert
        x = self._embed()
        layers = bert.settings["num_hidden_layers"]
        for number in range(layers):
            x = self._layer(x, f"encoder.layer.{number}.", bert.classifier and number == layers - 1)
        for dense in bert.head:
            x = self._node("MatMul", x, np.ascontiguousarray(dense.weight.T))
            x = x if dense.bias is None else self._node("Add", x, dense.bias)
            x = self._node("Tanh", x) if dense.tanh else x
        return x

    def _embed(self) -> str:
        node, weights = self._node, self._bert.weights
        # Half precision halves the largest table, at far less error than the 8-bit products add.
        words = node("Gather", weights["embeddings.word_embeddings.weight"].astype("f2"), "ids")
        types = node("Gather", weights["embeddings.token_type_embeddings.weight"], "types")
        length = node("Shape", "ids", start=1)
        positions = node("Slice", weights["embeddings.position_embeddings.weight"], [0], length)
        words = node("Cast", words, to=onnx.TensorProto.FLOAT)
        return self._add_norm(words, node("Add", types, positions), "embeddings.")

    def _layer(self, x: str, layer: str, first_token_only: bool) -> str:
        node = self._node
        names = [f"{layer}attention.self.{part}" for part in ("query", "key", "value")]
        query, key, value = self._linears(x, names)
        if first_token_only:
            query, x = (node("Slice", rows, [0], [1], [1]) for rows in (query, x))
        # Cutting the keys short does a mask's work and leaves the fused kernel free to run.
        key, value = (node("Slice", rows, [0], "attended", [1]) for rows in (key, value))
        heads = self._bert.settings["num_attention_heads"]
        mixed = node("MultiHeadAttention", query, key, value, num_heads=heads, domain=FUSED)
        (mixed,) = self._linears(mixed, [f"{layer}attention.output.dense"])
        x = self._add_norm(mixed, x, f"{layer}attention.output.")
        (wide,) = self._linears(x, [f"{layer}intermediate.dense"])
        (narrow,) = self._linears(node("Gelu", wide), [f"{layer}output.dense"], spiky=True)
        return self._add_norm(narrow, x, f"{layer}output.")

    def _add_norm(self, x: str, skip: str, block: str) -> str:
        norm = [self._bert.weights[f"{block}LayerNorm.{part}"] for part in ("weight", "bias")]
        epsilon = float(self._bert.settings.get("layer_norm_eps", 1e-12))
        # Not the fused SkipLayerNormalization, whose CPU kernel is several times slower than these.
        return self._node("LayerNormalization", self._node("Add", x, skip), *norm, epsilon=epsilon)

    def _serialise(self, embed_constants: bool) -> bytes:
        declare = helper.make_tensor_value_info
        inputs = [declare(name, onnx.TensorProto.INT64, [1, "n"]) for name in ("ids", "types")]
        inputs.append(declare("attended", onnx.TensorProto.INT64, [1]))
        outputs = [declare(name, onnx.TensorProto.FLOAT, None) for name in self._outputs]
        model = helper.make_model(
            helper.make_graph(self._nodes, "bert", inputs, outputs),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)],
            ir_version=10,
        )
        for name, value in self.constants.items():
            if embed_constants:
                model.graph.initializer.append(numpy_helper.from_array(value, name))
            else:
                kind = helper.np_dtype_to_tensor_dtype(value.dtype)
                model.graph.input.append(declare(name, kind, value.shape))
        return model.SerializeToString()


class CalibrationGraph(Graph):
    """In float32. Outputs the largest value that each channel brings to each product."""

    def build(self) -> bytes:
        """The graph takes `constants` as inputs, which saves two copies of the weights."""
        self._forward()
        return self._serialise(embed_constants=False)

    def _linears(self, x: str, layers: Sequence[str], spiky: bool = False) -> list[str]:
        node, weights = self._node, self._bert.weights
        peak = node("ReduceMax", node("Abs", x), [0, 1], keepdims=0, output=layers[0])
        self._outputs.append(peak)
        outputs = []
        for name in layers:
            product = node("FusedMatMul", x, weights[f"{name}.weight"], transB=1, domain=FUSED)
            outputs.append(node("Add", product, weights[f"{name}.bias"]))
        return outputs


class IntegerGraph(Graph):
    """`peaks` come from a `CalibrationGraph`; weights are rounded to within ±`weight_limit`."""

    def __init__(self, bert: Bert, peaks: Weights, weight_limit: int) -> None:
        super().__init__(bert)
        self._peaks = peaks
        self._weight_limit = weight_limit

    def build(self) -> bytes:
        self._outputs.append(self._forward())
        return self._serialise(embed_constants=True)

    def _linears(self, x: str, layers: Sequence[str], spiky: bool = False) -> list[str]:
        node, weights = self._node, self._bert.weights
        matrices = [weights[f"{name}.weight"] for name in layers]
        weight_peaks = np.max([np.abs(matrix).max(axis=0) for matrix in matrices], axis=0)
        # The square root leaves a channel as large in the activations as in the weights.
        shift = np.sqrt((self._peaks[layers[0]] + TINY) / (weight_peaks + TINY))
        x = node("Mul", x, 1 / shift)
        if spiky:
            token_peaks = node("Add", node("ReduceMax", node("Abs", x), [2]), TINY)
            x = node("Div", x, token_peaks)
        outputs = []
        for name, matrix in zip(layers, matrices, strict=True):
            shifted, bias = (matrix * shift).T, weights[f"{name}.bias"]
            steps = (np.abs(shifted).max(axis=0) + TINY) / self._weight_limit
            factors = x, np.rint(shifted / steps).astype(np.int8), steps
            if spiky:
                product = node("DynamicQuantizeMatMul", *factors, domain=FUSED)
                outputs.append(node("Add", node("Mul", product, token_peaks), bias))
            else:
                outputs.append(node("DynamicQuantizeMatMul", *factors, "", bias, domain=FUSED))
        return outputs
