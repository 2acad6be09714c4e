"""An OCR network with its large products in 8-bit integers.

Most of the work is in pairs of 1×1 convolutions around a GELU, and in the last product, against
every character. ONNX Runtime has a fast kernel for these as matrix products, not as convolutions.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper
from onnxruntime import GraphOptimizationLevel

from core.encoders.graphs import FULL_RANGE, FUSED, open_graph


def in_8_bits(file: Path) -> bytes:
    with TemporaryDirectory() as scratch:
        # This puts each bias into its convolution, and makes each GELU one node.
        fused = str(Path(scratch, file.name))
        open_graph(file, GraphOptimizationLevel.ORT_ENABLE_EXTENDED, save_as=fused)
        model = onnx.load(fused)
    _Rewriting(model.graph).run()
    return model.SerializeToString()


class _Rewriting:
    """Whatever is not one of the two patterns stays as it is."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._weights = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        self._uses = Counter(name for node in graph.node for name in node.input)
        self._nodes: list[NodeProto] = []

    def run(self) -> None:
        left = list(self._graph.node)
        while left:
            del left[: self._mixer(left[:3]) or self._head(left[:2]) or self._same(left[0])]
        del self._graph.node[:]
        self._graph.node.extend(self._nodes)
        used = {name for node in self._nodes for name in node.input}
        for unused in [each for each in self._graph.initializer if each.name not in used]:
            self._graph.initializer.remove(unused)

    def _same(self, node: NodeProto) -> int:
        self._nodes.append(node)
        return 1

    def _mixer(self, nodes: Sequence[NodeProto]) -> int:
        """Like `_head`, it gives the number of nodes that it has replaced."""
        if not (self._chained(nodes, "Conv", "Gelu", "Conv") and all(map(self._mixes, nodes[::2]))):
            return 0
        (x, *widen), (_, *narrow) = nodes[0].input, nodes[2].input
        x = self._node("Transpose", [x], perm=[0, 2, 3, 1])
        x = self._product(x, self._weights[widen[0]][:, :, 0, 0].T, widen[1])
        x = self._node("Gelu", [x], domain=FUSED)
        x = self._product(x, self._weights[narrow[0]][:, :, 0, 0].T, narrow[1])
        self._node("Transpose", [x], nodes[2].output[0], perm=[0, 3, 1, 2])
        return 3

    def _head(self, nodes: Sequence[NodeProto]) -> int:
        if not self._chained(nodes, "FusedMatMul", "Add"):
            return 0
        (x, matrix), bias = nodes[0].input, nodes[1].input[1]
        settings = {name: value for name, value in _attributes(nodes[0]).items() if value}
        if settings != {"alpha": 1, "transA": 1} or not {matrix, bias} <= self._weights.keys():
            return 0
        x = self._node("Transpose", [x], perm=[0, 2, 1])
        self._product(x, self._weights[matrix], bias, nodes[1].output[0])
        return 2

    def _chained(self, nodes: Sequence[NodeProto], *operators: str) -> bool:
        """Whether they are of these kinds, and each one's result goes to the next alone."""
        return tuple(node.op_type for node in nodes) == operators and all(
            node.output[0] == following.input[0] and self._uses[node.output[0]] == 1
            for node, following in pairwise(nodes)
        )

    def _mixes(self, convolution: NodeProto) -> bool:
        """Whether it only mixes the channels of each pixel, and adds a bias."""
        plain = {"kernel_shape": [1, 1], "strides": [1, 1], "pads": [0, 0, 0, 0], "group": 1}
        return len(convolution.input) == 3 and plain.items() <= _attributes(convolution).items()

    def _product(self, x: str, matrix: NDArray[np.float32], bias: str, output: str = "") -> str:
        steps = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-9)) / FULL_RANGE
        names = [f"{x}.weights", f"{x}.steps"]
        arrays = np.rint(matrix / steps).astype(np.int8), steps
        self._graph.initializer.extend(map(numpy_helper.from_array, arrays, names))
        return self._node("DynamicQuantizeMatMul", [x, *names, "", bias], output, domain=FUSED)

    def _node(self, operator: str, inputs: Sequence[str], output: str = "", **more: Any) -> str:
        output = output or f"rewritten.{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **more))
        return output


def _attributes(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}
