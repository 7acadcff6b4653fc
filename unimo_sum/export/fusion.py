"""An encoder's attention as ONNX Runtime's own operator, which works in blocks and never holds all the scores."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

BY_HEAD = ("GatherND", "Reshape")  # `step.by_head`, from its last node back
BY_TOKEN = ("Reshape", *BY_HEAD)  # the end of `Queries.attend`


def fuse_attention(graph: onnx.GraphProto, heads: int) -> None:
    """Rewrite in place each attention of one source that has no mask or bias, as only those are any faster."""
    makers, nodes = {name: node for node in graph.node for name in node.output}, []
    graph.initializer.append(axis := numpy_helper.from_array(np.zeros(1, np.int64), "batch_axis"))

    def before(name: str, *ops: str) -> list[str]:
        """The inputs of the last of `ops`, if those lead back from `name`, each by its first input."""
        inputs = [name]
        for op in ops:
            if inputs[0] not in makers or makers[inputs[0]].op_type != op:
                raise LookupError(op)
            inputs = list(makers[inputs[0]].input)
        return inputs

    for node in graph.node:
        try:
            weights, values = before(output := node.output[0], *BY_TOKEN, "MatMul")
            queries, keys = before(weights, "Softmax", "MatMul")
            found = before(queries, *BY_HEAD), before(keys, "Transpose", *BY_HEAD), before(values, *BY_HEAD)
        except LookupError:
            nodes.append(node)
            continue
        *batched, fused = (f"{output}.{part}" for part in ("queries", "keys", "values", "fused"))
        nodes += [helper.make_node("Unsqueeze", [x[0], axis.name], [y]) for x, y in zip(found, batched, strict=True)]
        nodes.append(  # the queries are scaled already
            helper.make_node("MultiHeadAttention", batched, [fused], domain="com.microsoft", num_heads=heads, scale=1.0)
        )
        nodes.append(helper.make_node("Squeeze", [fused, axis.name], [output]))
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
