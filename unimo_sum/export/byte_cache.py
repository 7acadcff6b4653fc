"""An encoder-decoder's cache in bytes. Every step reads all of it, which in floats takes longer than the weights do.

Each channel of the keys and values has a fixed range, from the texts of calibration. Attention multiplies the bytes
as they are.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper

from unimo_sum.export.graphs import Traced
from unimo_sum.export.quantization import LIMIT, MIDDLE, TINY, Channels, Rewriter, floored, output_of
from unimo_sum.model.cached import CacheShape

REACH = 8  # standard deviations on either side of a channel's mean


class Range(NamedTuple):
    """Both are [heads, 1, head_size]."""

    mean: np.ndarray
    step: np.ndarray


class CacheRewriter(Rewriter):
    def cast(self, x: str, to: int = TensorProto.FLOAT) -> str:
        return self.add("Cast", x, to=to)

    def rounded(self, x: str, step: float, zero: int) -> str:
        return self.add("QuantizeLinear", x, self.constant(step), self.constant(zero, np.uint8))

    def store(self, entry: str, own: Range) -> str:
        centred = self.add("Sub", entry, self.constant(own.mean.ravel()))
        return self.rounded(self.add("Mul", centred, self.constant(1 / own.step.ravel())), 1, MIDDLE)

    def scores(self, queries: str, keys: str, own: Range) -> str:
        """The keys come first in the product, as turning them would cost another pass."""
        of_mean = self.add("MatMul", queries, self.constant(own.mean.swapaxes(1, 2)))
        queries, zero = self.add("Mul", queries, self.constant(own.step)), self.constant(MIDDLE, np.uint8)
        peak = self.add("Max", self.add("ReduceMax", self.add("Abs", queries), axes=[3]), self.constant(TINY))
        codes = self.rounded(self.add("Div", queries, peak), 1 / LIMIT, MIDDLE)
        sums = self.add("MatMulInteger", keys, self.add("Transpose", codes, perm=[0, 1, 3, 2]), zero, zero)
        sums = self.add("Transpose", self.cast(sums), perm=[0, 1, 3, 2])
        return self.add("Add", self.add("Mul", sums, self.add("Mul", peak, self.constant(1 / LIMIT))), of_mean)

    def weighted(self, weights: str, values: str, own: Range) -> str:
        """A weight takes two bytes: in one, the many small weights of a long source would all be zero."""
        steps = self.add("Mul", weights, self.constant(255))
        high = self.cast(steps, TensorProto.UINT8)
        low = self.rounded(self.add("Sub", steps, self.cast(high)), 1 / 255, 0)
        zeros = (self.constant(zero, np.uint8) for zero in (0, MIDDLE))
        sums = self.cast(self.add("MatMulInteger", self.add("Concat", high, low, axis=2), values, *zeros))
        self.add("Split", sums, outputs=(halves := [self.new_name(), self.new_name()]), axis=2)
        total = self.add("Add", halves[0], self.add("Mul", halves[1], self.constant(1 / 255)))
        of_mean = self.add("Mul", self.add("ReduceSum", weights, self.constant([3], np.int64)), self.constant(own.mean))
        return self.add("Add", self.add("Mul", total, self.constant(own.step / 255)), of_mean)


def keep_cache_in_bytes(traced: Traced, shape: CacheShape, seen: Mapping[str, Channels]) -> None:
    """Rewrite the two graphs in place, while their dense layers are still in floats."""
    new = CacheRewriter(traced.weights, "cache")

    def stored(graph: onnx.GraphProto) -> list[Range]:
        """Make bytes of the entries that a graph gives, and return their ranges."""
        makers, ranges = {node.output[0]: node for node in graph.node}, []
        for output in graph.output[-shape.arrays :]:
            maker = makers[output.name]
            while maker.op_type != "Gemm":
                maker = makers[maker.input[0]]
            channels = seen[output_of(maker.input[1])]
            parts = channels.mean, floored(channels.deviation) * REACH / LIMIT
            ranges.append(Range(*(part.reshape(shape.heads, 1, -1) for part in parts)))
            output.name, output.type.tensor_type.elem_type = new.store(output.name, ranges[-1]), TensorProto.UINT8
        graph.node.extend(new.taken())
        return ranges

    of_source, of_written = (stored(traced.graphs[role].graph) for role in ("encode", "step"))
    step, ranges = traced.graphs["step"].graph, {f"cache_{index}": own for index, own in enumerate(of_source)}
    gathered, turned = dict(zip(ranges, of_written, strict=True)), dict[str, str]()
    for each in step.input:
        if each.name in ranges:
            each.type.tensor_type.elem_type = TensorProto.UINT8
    for node in step.node:
        first, second = [*node.input, "", ""][:2]
        if node.op_type == "MatMul" and second in turned:
            new.scores(first, turned[second], ranges[turned[second]])
        elif node.op_type == "MatMul" and second in ranges:
            new.weighted(first, second, ranges[second])
        else:
            new.nodes.append(node)
        new.nodes[-1].output[0] = output = node.output[0]
        if node.op_type == "Transpose" and first in ranges:
            turned[output] = first
        elif node.op_type in ("Reshape", "GatherND") and first in gathered:  # as self-attention takes its slots
            gathered[output] = ranges[output] = gathered[first]
    step.CopyFrom(helper.make_graph(new.taken(), step.name, step.input, step.output, step.initializer))
