"""Dense layers in int8. Each row of activations has its own scale, so a summary cannot depend on its batch.

A few channels of a layer norm's output are many times the others, and would take most of a row's 255 steps. So each
channel loses its mean to the bias, and half of its spread to the weights (SmoothQuant; Xiao et al., 2023).
A gated activation's peaks move from channel to channel, so they are spread over their neighbours by a rotation that
the weights undo (QuaRot; Ashkboos et al., 2024). So is the vocabulary's input, whose errors go straight to the text.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper
from paddle import Tensor, nn

from unimo_sum.export.graphs import weights_of
from unimo_sum.model import ops
from unimo_sum.model.step import Step, Vocabulary

LIMIT, MIDDLE = 127, 128
# A GELU or ReLU gives no less than this, so its zero can stand near the bottom of the byte and leave the rest to peaks.
LEAST_ACTIVATION, LOW_ZERO = -0.1701, 16
SMALLEST = 16  # a layer with fewer outputs, such as a copy head's gate, costs nothing and stays exact
MIXED_TOGETHER = 32  # channels
TINY = 1e-12


class Channels:
    """Running sums over the rows that a dense layer has been fed, or has given."""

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


def hadamard(width: int) -> np.ndarray:
    """The rotation of each block of a row of this width. It is its own inverse."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < math.gcd(width, MIXED_TOGETHER):
        matrix = np.block([[matrix, matrix], [matrix, -matrix]]) / math.sqrt(2)
    return matrix


def mixed(rows: np.ndarray) -> np.ndarray:
    matrix = hadamard(rows.shape[1])
    return (rows.reshape(-1, len(matrix)) @ matrix).reshape(rows.shape)


class Table(NamedTuple):
    """A weight in int8."""

    codes: str
    scale: str  # for each output
    shrink: np.ndarray  # for each input
    is_mixed: bool


class Rewriter:
    """Makes new nodes, and adds their constants to `weights`."""

    def __init__(self, weights: dict[str, ArrayLike], prefix: str) -> None:
        self.weights, self.prefix, self.count = weights, prefix, 0
        self.nodes: list[onnx.NodeProto] = []

    def new_name(self) -> str:
        self.count += 1
        return f"{self.prefix}.{self.count}"

    def constant(self, value: Any, dtype: type = np.float32) -> str:
        self.weights[name := self.new_name()] = np.asarray(value, dtype)
        return name

    def add(self, op: str, *inputs: str, outputs: Sequence[str] = (), **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, outputs or [self.new_name()], **attributes))
        return self.nodes[-1].output[0]

    def taken(self) -> list[onnx.NodeProto]:
        nodes, self.nodes = self.nodes, []
        return nodes


class DenseRewriter(Rewriter):
    """Makes the nodes that take the place of a product or a lookup."""

    def __init__(self, weights: dict[str, ArrayLike], vocab_size: int) -> None:
        super().__init__(weights, "int8")
        self.vocab_size = vocab_size
        self.makers: dict[str, onnx.NodeProto] = {}  # the node of the old graph that gives each value
        self.tables: dict[str, Table] = {}

    def weight_of(self, product: onnx.NodeProto) -> np.ndarray:
        weight = np.asarray(self.weights[product.input[1]])
        return weight.T if any(each.name == "transB" and each.i for each in product.attribute) else weight

    def is_gated(self, x: str) -> bool:
        maker = self.makers.get(x)
        return bool(maker and maker.op_type == "Mul" and all(name in self.makers for name in maker.input))

    def scaled(self, x: str, factors: np.ndarray) -> str:
        maker = self.makers.get(x)
        # An RMS norm's gain takes them for free.
        if maker and maker.op_type == "Mul" and maker.input[1] in self.weights:
            x, factors = maker.input[0], np.asarray(self.weights[maker.input[1]]) * factors
        return self.add("Mul", x, self.constant(factors))

    def mixed(self, x: str, width: int) -> str:
        """As the function `mixed`, in the graph."""
        matrix = hadamard(width)
        blocks = self.add("Reshape", x, self.constant([-1, len(matrix)], np.int64))
        return self.add(
            "Reshape", self.add("MatMul", blocks, self.constant(matrix)), self.constant([-1, width], np.int64)
        )

    def in_steps(self, x: str, one_sided: bool) -> tuple[str, str, str]:
        """`x` as bytes, the size of a step in each row, and the byte that stands for zero."""
        peak = self.add("ReduceMax", x, axes=[1])
        if one_sided:
            zero, step = LOW_ZERO, self.add("Mul", peak, self.constant(1 / (255 - LOW_ZERO)))
            step = self.add("Max", step, self.constant(-LEAST_ACTIVATION / LOW_ZERO))
        else:
            peak = self.add("Max", peak, self.add("Neg", self.add("ReduceMin", x, axes=[1])), self.constant(TINY))
            zero, step = MIDDLE, self.add("Mul", peak, self.constant(1 / LIMIT))
        steps, zero_point = self.add("Reshape", step, self.constant([-1], np.int64)), self.constant(zero, np.uint8)
        zeros = self.add("Expand", zero_point, self.add("Shape", steps))
        return self.add("QuantizeLinear", x, steps, zeros, axis=0), step, zero_point

    def multiply(self, products: Sequence[onnx.NodeProto], seen: Channels) -> None:
        """The products of the layers that share an input, as queries, keys and values do."""
        x, weights = products[0].input[0], [self.weight_of(product) for product in products]
        one_sided, is_gated, shrink = seen.least >= LEAST_ACTIVATION, self.is_gated(x), np.ones_like(seen.mean)
        mixes = not one_sided and (is_gated or weights[0].shape[1] == self.vocab_size)
        # Without a bias to take it, the mean would cost another pass over the output.
        centres = not one_sided and all(product.input[2:] for product in products)
        if not (one_sided or is_gated):
            sizes = seen.deviation if centres else np.hypot(seen.mean, seen.deviation)
            shrink = np.sqrt(floored(np.sqrt(sum(weight.var(1) for weight in weights))) / floored(sizes))
            x = self.scaled(x, shrink)
        if centres:
            x = self.add("Sub", x, self.constant(seen.mean * shrink))
        x, step, zero_point = self.in_steps(self.mixed(x, len(shrink)) if mixes else x, one_sided)

        for product, weight in zip(products, weights, strict=True):
            codes, scale = in_bytes(mixed(weight.T / shrink).T if mixes else weight / shrink[:, None])
            table = Table(self.constant(codes, np.int8), self.constant(scale), shrink, mixes)
            self.tables[product.input[1]] = table
            y = self.add("MatMulIntegerToFloat", x, table.codes, step, table.scale, zero_point, domain="com.microsoft")
            if product.input[2:]:
                bias = np.asarray(self.weights[product.input[2]]).ravel()
                if centres:
                    bias = bias + seen.mean @ weight
                elif one_sided:
                    bias = bias + seen.mean @ (weight - codes * scale)  # what rounding takes from an average row
                self.add("Add", y, self.constant(bias))
            self.nodes[-1].output[0] = product.output[0]

    def look_up(self, lookup: onnx.NodeProto) -> None:
        """Word embeddings: from the bytes of the vocabulary's product, if they are tied to it."""
        name, ids = lookup.input
        if name not in self.tables:
            codes, scale = in_bytes(mixed(np.asarray(self.weights[name])).T)
            self.tables[name] = Table(self.constant(codes, np.int8), self.constant(scale), np.ones(len(codes)), True)
        table = self.tables[name]
        columns = self.add("Cast", self.add("Gather", table.codes, ids, axis=1), to=onnx.TensorProto.FLOAT)
        rows = self.add("Transpose", self.add("Mul", columns, self.add("Gather", table.scale, ids)), perm=[1, 0])
        rows = self.mixed(rows, len(table.shrink)) if table.is_mixed else rows
        self.add("Mul", rows, self.constant(table.shrink), outputs=lookup.output)


def quantize(
    graphs: Iterable[onnx.GraphProto], weights: dict[str, ArrayLike], seen: Mapping[str, Channels], vocab_size: int
) -> None:
    """Rewrite `graphs` in place. `seen` has the input of each dense layer, by the name of its weight."""
    new = DenseRewriter(weights, vocab_size)
    for graph in graphs:
        new.makers = {name: node for node in graph.node for name in node.output}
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


def output_of(weight: str) -> str:
    return f"after {weight}"


@contextmanager
def watching(step: Step) -> Iterator[dict[str, Channels]]:
    """Yield the channels of each dense layer's input, by its weight's name, and of its `output_of`, as `step` runs."""
    names = {id(weight): name for name, weight in weights_of(step).items()}
    seen, lanes_take_turns = defaultdict[str, Channels](Channels), Lock()

    def watch(name: str, layer: nn.Layer, inputs: tuple[Tensor], output: Tensor) -> None:
        with lanes_take_turns:
            seen[name].add(np.asarray(inputs[0]))
            if step.encoder_graph and isinstance(layer, ops.Linear):  # only a cache in bytes needs them
                seen[output_of(name)].add(np.asarray(output))

    dense = (layer for layer in step.sublayers() if isinstance(layer, ops.Linear | Vocabulary))
    hooks = [layer.register_forward_post_hook(partial(watch, names[id(layer.weight)])) for layer in dense]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()
