"""Dense layers in int8. Each row of activations has its own scale, so a summary cannot depend on its batch."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Without VNNI, x86 sums two products in 16 bits. Weights of 7 bits keep that from saturating.
WEIGHT_LIMIT, ACTIVATION_LIMIT, ZERO_POINT = 63, 127, 128
SMALLEST = 16  # a layer with fewer outputs, such as a copy head's gate, costs nothing and stays exact
CONSTANTS: dict[str, np.ndarray] = {
    "int8.one": np.array(1, np.float32),
    "int8.step": np.array(1 / ACTIVATION_LIMIT, np.float32),
    "int8.tiny": np.array(1e-12, np.float32),
    "int8.zero": np.array(ZERO_POINT, np.uint8),
}


def quantize_rows(x: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Abs", [x], [f"{x}.size"]),
        helper.make_node("ReduceMax", [f"{x}.size"], [f"{x}.peak"], axes=[1]),
        helper.make_node("Max", [f"{x}.peak", "int8.tiny"], [f"{x}.scale"]),
        helper.make_node("Div", [x, f"{x}.scale"], [f"{x}.unit"]),
        helper.make_node("QuantizeLinear", [f"{x}.unit", "int8.step", "int8.zero"], [f"{x}.int8"]),
    ]


def multiply(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    (x, weight, bias), (y,) = node.input, node.output
    factors = [f"{x}.int8", f"{weight}.int8", "int8.step", f"{weight}.scale", "int8.zero"]
    return [
        helper.make_node("MatMulIntegerToFloat", factors, [f"{y}.unscaled"], domain="com.microsoft"),
        helper.make_node("Mul", [f"{y}.unscaled", f"{x}.scale"], [f"{y}.product"]),
        helper.make_node("Add", [f"{y}.product", bias], [y]),
    ]


def quantize(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    added, nodes, quantized = dict(CONSTANTS), [], set()
    for node in graph.node:
        is_dense = node.op_type == "Gemm" and node.input[1] in tensors
        if not is_dense or min(tensors[node.input[1]].dims) < SMALLEST:
            nodes.append(node)
            continue
        weight = numpy_helper.to_array(tensors[node.input[1]])
        if any(attribute.name == "transB" and attribute.i for attribute in node.attribute):
            weight = weight.T
        scale = np.maximum(np.abs(weight).max(0), 1e-12) / WEIGHT_LIMIT  # one for each output
        added |= {f"{node.input[1]}.int8": np.rint(weight / scale).astype(np.int8), f"{node.input[1]}.scale": scale}
        if node.input[0] not in quantized:  # queries, keys and values share their input
            quantized.add(node.input[0])
            nodes += quantize_rows(node.input[0])
        nodes += multiply(node)
    used = {name for node in nodes for name in node.input}
    initializers = [*tensors.values(), *(numpy_helper.from_array(array, name) for name, array in added.items())]
    return helper.make_model(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, [t for t in initializers if t.name in used]),
        opset_imports=model.opset_import,
        ir_version=model.ir_version,
    )
