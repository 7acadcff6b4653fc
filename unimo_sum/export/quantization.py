"""Dense layers in int8. Each row of activations has its own scale, so a summary cannot depend on its batch.

A few channels of a layer norm's output are many times the others, and would take most of a row's 255 steps. So each
channel loses its mean to the bias, and half of its spread to the weights (SmoothQuant; Xiao et al., 2023).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

LIMIT, MIDDLE = 127, 128
# A GELU or ReLU gives no less than this, so its zero can stand near the bottom of the byte and leave the rest to peaks.
LEAST_ACTIVATION, LOW_ZERO = -0.17, 16
AFTER_ACTIVATION = "linear2.weight"
SMALLEST = 16  # a layer with fewer outputs, such as a copy head's gate, costs nothing and stays exact
TINY = 1e-12


def in_bytes(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[inputs, outputs] as int8, and a scale for each output.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits, so their weights' sum must fit a byte.
    """
    sums = weight[:-1:2] + weight[1::2]
    scale = np.maximum(np.abs(weight).max(0), np.abs(sums).max(0, initial=TINY)) / LIMIT
    return np.rint(weight / scale).astype(np.int8), scale


def spread(rows: np.ndarray) -> np.ndarray:
    """Of each column. The floor is for one that hardly moved on the few texts tried."""
    deviation = rows.std(0)
    return deviation + 0.1 * deviation.mean() + TINY


class Rewriter:
    """The nodes and constants of the new graph."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.tensors = {tensor.name: tensor for tensor in graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        self.tables: dict[str, tuple[str, str, str]] = {}  # a weight's bytes, and its factors by output and by input

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        name = f"int8.constant.{len(self.tensors)}"
        self.tensors[name] = numpy_helper.from_array(np.asarray(value, dtype), name)
        return name

    def add(self, op: str, *inputs: str, outputs: Sequence[str] = (), **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, outputs or [f"int8.{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def weight_of(self, product: onnx.NodeProto) -> np.ndarray:
        weight = numpy_helper.to_array(self.tensors[product.input[1]])
        return weight.T if any(each.name == "transB" and each.i for each in product.attribute) else weight

    def multiply(self, products: Sequence[onnx.NodeProto], seen: np.ndarray) -> None:
        """One product for the layers that share an input, as queries, keys and values do."""
        x, name, _ = products[0].input
        weights = [self.weight_of(product) for product in products]
        weight, mean = np.hstack(weights), seen.mean(0)
        bias = np.hstack([numpy_helper.to_array(self.tensors[product.input[2]]) for product in products])
        if name.endswith(AFTER_ACTIVATION):
            codes, scale = in_bytes(weight)
            bias = bias + mean @ (weight - codes * scale)  # what rounding takes from an average row
            zero, steps, least, sizes = LOW_ZERO, 255 - LOW_ZERO, -LEAST_ACTIVATION / LOW_ZERO, x
            shrink = np.ones_like(mean)
        else:
            shrink = np.sqrt(spread(weight.T) / spread(seen))
            (codes, scale), bias = in_bytes(weight / shrink[:, None]), bias + mean @ weight
            x = self.add("Mul", self.add("Sub", x, self.constant(mean)), self.constant(shrink))
            zero, steps, least, sizes = MIDDLE, LIMIT, TINY, self.add("Abs", x)
        table = self.tables[name] = self.constant(codes, np.int8), self.constant(scale), self.constant(shrink)

        step = self.add("Mul", self.add("ReduceMax", sizes, axes=[1]), self.constant(1 / steps))
        step = self.add("Max", step, self.constant(least))  # [rows, 1]
        steps_flat, zero_point = self.add("Reshape", step, self.constant([-1], np.int64)), self.constant(zero, np.uint8)
        zeros = self.add("Expand", zero_point, self.add("Shape", steps_flat))
        factors = [self.add("QuantizeLinear", x, steps_flat, zeros, axis=0), table[0], self.constant(1), table[1]]
        y = self.add("Mul", self.add("MatMulIntegerToFloat", *factors, zero_point, domain="com.microsoft"), step)
        outputs = [product.output[0] for product in products]
        y = self.add("Add", y, self.constant(bias), outputs=outputs if len(outputs) == 1 else ())
        if len(outputs) > 1:
            self.add("Split", y, self.constant([each.shape[1] for each in weights], np.int64), outputs=outputs, axis=1)

    def look_up(self, lookup: onnx.NodeProto) -> None:
        """Word embeddings, from the bytes of the vocabulary's product that they are tied to."""
        (codes, scale, shrink), ids = self.tables[lookup.input[0]], lookup.input[1]
        columns = self.add("Cast", self.add("Gather", codes, ids, axis=1), to=onnx.TensorProto.FLOAT)
        rows = self.add("Transpose", self.add("Mul", columns, self.add("Gather", scale, ids)), perm=[1, 0])
        self.add("Mul", rows, shrink, outputs=lookup.output)


def quantize(model: onnx.ModelProto, inputs: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    """`inputs` are rows that each weight has multiplied, by its name."""
    graph, new = model.graph, Rewriter(model.graph)
    by_input = defaultdict(list)
    for node in graph.node:
        if node.op_type == "Gemm" and node.input[1] in inputs and min(new.tensors[node.input[1]].dims) >= SMALLEST:
            by_input[node.input[0]].append(node)
    for products in by_input.values():
        new.multiply(products, inputs[products[0].input[1]])
    for node in graph.node:
        if node.op_type == "Gather" and node.input[0] in new.tables:
            new.look_up(node)
    replaced = {name for node in new.nodes for name in node.output}
    nodes = in_order([*new.nodes, *(node for node in graph.node if node.output[0] not in replaced)])
    used = {name for node in nodes for name in node.input}
    initializers = [tensor for name, tensor in new.tensors.items() if name in used]
    return helper.make_model(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, initializers),
        opset_imports=model.opset_import,
        ir_version=model.ir_version,
    )


def in_order(nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Each node after those that it reads, as the format requires."""
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    needs = {index: [makers[name] for name in node.input if name in makers] for index, node in enumerate(nodes)}
    return [nodes[index] for index in TopologicalSorter(needs).static_order()]
