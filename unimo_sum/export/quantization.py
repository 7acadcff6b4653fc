"""Dense layers in int8. Each row of activations has its own scale, so a summary cannot depend on its batch.

A few channels of a layer norm's output are many times the others, and would take most of a row's 255 steps. So each
channel loses its mean to the bias, and half of its spread to the weights (SmoothQuant; Xiao et al., 2023).
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper

LIMIT, MIDDLE = 127, 128
# A GELU or ReLU gives no less than this, so its zero can stand near the bottom of the byte and leave the rest to peaks.
LEAST_ACTIVATION, LOW_ZERO = -0.1701, 16
SMALLEST = 16  # a layer with fewer outputs, such as a copy head's gate, costs nothing and stays exact
TINY = 1e-12


class Channels:
    """Running sums over the rows that a dense layer has been fed."""

    def __init__(self) -> None:
        self.count, self.least = 0, np.inf
        self.sums = self.squares = np.zeros(1)

    def add(self, rows: np.ndarray) -> None:
        self.count, self.least = self.count + len(rows), min(self.least, rows.min())
        self.sums = self.sums + rows.sum(0, np.float64)
        self.squares = self.squares + np.square(rows, dtype=np.float64).sum(0)

    @property
    def mean(self) -> np.ndarray:
        return (self.sums / self.count).astype(np.float32)

    @property
    def deviation(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.squares / self.count - (self.sums / self.count) ** 2, 0)).astype(np.float32)


def in_bytes(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[inputs, outputs] as int8, and a scale for each output.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits, so their weights' sum must fit a byte.
    """
    sums = weight[:-1:2] + weight[1::2]
    scale = np.maximum(np.abs(weight).max(0), np.abs(sums).max(0, initial=TINY)) / LIMIT
    return np.rint(weight / scale).astype(np.int8), scale


def floored(deviation: np.ndarray) -> np.ndarray:
    """The floor is for a channel that hardly moved on the few texts tried."""
    return deviation + 0.1 * deviation.mean() + TINY


class Rewriter:
    """Makes the nodes that take the place of a product or a lookup, and adds their constants to `weights`."""

    def __init__(self, weights: dict[str, ArrayLike]) -> None:
        self.weights, self.count = weights, 0
        self.nodes: list[onnx.NodeProto] = []
        self.tables: dict[str, tuple[str, str, str]] = {}  # a weight's bytes, and its factors by output and by input

    def new_name(self) -> str:
        self.count += 1
        return f"int8.{self.count}"

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        self.weights[name := self.new_name()] = np.asarray(value, dtype)
        return name

    def add(self, op: str, *inputs: str, outputs: Sequence[str] = (), **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, outputs or [self.new_name()], **attributes))
        return self.nodes[-1].output[0]

    def weight_of(self, product: onnx.NodeProto) -> np.ndarray:
        weight = np.asarray(self.weights[product.input[1]])
        return weight.T if any(each.name == "transB" and each.i for each in product.attribute) else weight

    def multiply(self, products: Sequence[onnx.NodeProto], seen: Channels) -> None:
        """One product for the layers that share an input, as queries, keys and values do."""
        x, name = products[0].input[:2]
        weights = [self.weight_of(product) for product in products]
        widths, mean = [each.shape[1] for each in weights], seen.mean
        weight = np.hstack(weights)
        bias = np.hstack(
            [
                np.asarray(self.weights[product.input[2]]).ravel() if product.input[2:] else np.zeros(width)
                for product, width in zip(products, widths, strict=True)
            ]
        )
        if seen.least >= LEAST_ACTIVATION:
            codes, scale = in_bytes(weight)
            bias = bias + mean @ (weight - codes * scale)  # what rounding takes from an average row
            zero, steps, least, sizes = LOW_ZERO, 255 - LOW_ZERO, -LEAST_ACTIVATION / LOW_ZERO, x
            shrink = np.ones_like(mean)
        else:
            shrink = np.sqrt(floored(weight.std(1)) / floored(seen.deviation))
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
            self.add("Split", y, self.constant(widths, np.int64), outputs=outputs, axis=1)

    def look_up(self, lookup: onnx.NodeProto) -> None:
        """Word embeddings: from the bytes of the vocabulary's product, if they are tied to it."""
        name, ids = lookup.input
        if name not in self.tables:
            codes, scale = in_bytes(np.asarray(self.weights[name]).T)
            self.tables[name] = self.constant(codes, np.int8), self.constant(scale), self.constant(1)
        codes_name, scales, shrink = self.tables[name]
        columns = self.add("Cast", self.add("Gather", codes_name, ids, axis=1), to=onnx.TensorProto.FLOAT)
        rows = self.add("Transpose", self.add("Mul", columns, self.add("Gather", scales, ids)), perm=[1, 0])
        self.add("Mul", rows, shrink, outputs=lookup.output)

    def taken(self) -> list[onnx.NodeProto]:
        nodes, self.nodes = self.nodes, []
        return nodes


def quantize(
    graphs: Iterable[onnx.GraphProto], weights: dict[str, ArrayLike], seen: Mapping[str, Channels], vocab_size: int
) -> None:
    """Rewrite `graphs` in place. `seen` has the input of each dense layer, by the name of its weight."""
    new = Rewriter(weights)
    for graph in graphs:
        by_input, replacements = defaultdict(list), dict[str, list[onnx.NodeProto]]()
        for node in graph.node:
            if node.op_type == "Gemm" and node.input[1] in seen and min(np.shape(weights[node.input[1]])) >= SMALLEST:
                by_input[node.input[0]].append(node)
        for products in by_input.values():
            new.multiply(products, seen[products[0].input[1]])
            replacements |= {product.output[0]: new.taken() for product in products}  # the first takes them all
        for node in graph.node:
            if node.op_type == "Gather" and np.shape(weights.get(node.input[0], ()))[:1] == (vocab_size,):
                new.look_up(node)
                replacements[node.output[0]] = new.taken()
        nodes = [each for node in graph.node for each in replacements.get(node.output[0], [node])]
        graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
