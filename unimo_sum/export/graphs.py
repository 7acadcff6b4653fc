"""A network's cached step as ONNX graphs.

The weights are traced as inputs, so that no tool on the way holds them, and a model may be larger than ONNX's 2 GB.
"""

import copy
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import paddle
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper
from paddle import Tensor

from unimo_sum.export.fusion import fuse_attention
from unimo_sum.model.step import Inputs, Step
from unimo_sum.runtime.onnx_runtime import onnxruntime
from unimo_sum.runtime.startup import quietly

OPSET = 17
ALIGNMENT = 64  # bytes


class Traced(NamedTuple):
    graphs: dict[str, onnx.ModelProto]
    weights: dict[str, ArrayLike]  # by the names of the graphs' inputs that stand for them
    predictions: list[str]


def placeholder(step: Step, name: str) -> Tensor:
    """The input of this name, with -1 for each length that varies."""
    heads = step.cache_shape.heads
    if name.startswith("cache_"):
        return paddle.static.data(name, [-1, heads, -1, step.cache_shape.head_size], "float32")
    if name.endswith(("head_order", "key_order", "_rows")):
        return paddle.static.data(name, [-1, heads, -1], "int64")
    if name in step.float_shapes or name.endswith("mask"):
        return paddle.static.data(name, step.float_shapes.get(name, [-1, 1, -1, -1]), "float32")
    shapes = {"positions": step.position_shape, "counts": [2], "watched": [-1, -1], "written_distances": [-1, -1, -1]}
    return paddle.static.data(name, list(shapes.get(name, [-1])), "int64")


@contextmanager
def silenced() -> Iterator[None]:
    """Paddle and paddle2onnx log from C++, where Python's redirection does not reach."""
    sys.stdout.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("w") as nowhere, quietly():
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield
    finally:
        sys.stdout.flush()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def weights_of(step: Step) -> dict[str, Tensor]:
    return dict([*step.named_parameters(), *step.named_buffers()])


def save_program(step: Step, call: Callable[[Step, Inputs], Sequence[Tensor]], stem: str) -> None:
    """Write what `call` computes as the Paddle program `stem`.json."""
    named = weights_of(step)
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program := paddle.static.Program(), paddle.static.Program()):
            weights = {id(w): paddle.static.data(name, w.shape, w.dtype) for name, w in named.items()}
            inputs = Inputs(lambda name: placeholder(step, name))
            outputs = list(call(copy.deepcopy(step, dict(weights)), inputs))
            used = [each for each in (*inputs.values(), *weights.values()) if not each.use_empty()]
            executor = paddle.static.Executor(paddle.CPUPlace())
            paddle.static.save_inference_model(stem, used, outputs, executor, program=program)
    finally:
        paddle.disable_static()


def to_onnx(step: Step, call: Callable[[Step, Inputs], Sequence[Tensor]]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as scratch, silenced():
        import paddle2onnx

        stem = f"{scratch}/graph"
        save_program(step, call, stem)
        paddle2onnx.export(f"{stem}.json", "", f"{stem}.onnx", OPSET, optimize_tool="none")
        # This pass folds constants, merges what is computed twice, and joins a product and its bias into a Gemm.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{stem}.folded.onnx"
        onnxruntime.InferenceSession(f"{stem}.onnx", options, ["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def trace(step: Step) -> Traced:
    predictions: list[str] = []

    def one_step(traced: Step, inputs: Inputs) -> list[Tensor]:
        outputs, entries = traced(inputs, [inputs[f"cache_{index}"] for index in range(step.cache_shape.arrays)])
        predictions.extend(outputs)
        return [*outputs.values(), *entries]

    graphs, weights = {"step": to_onnx(step, one_step)}, weights_of(step)
    if step.encoder_graph:
        graphs["encode"] = to_onnx(step, lambda traced, inputs: traced.encoder_graph(inputs))  # type: ignore[misc]
        fuse_attention(graphs["encode"].graph, step.cache_shape.heads)
    for model in graphs.values():
        as_gemms(model.graph, weights)
    return Traced(graphs, dict(weights), predictions)


def as_gemms(graph: onnx.GraphProto, weights: Mapping[str, Tensor]) -> None:
    """Make every dense layer a Gemm that reads its weight as it is stored. ONNX Runtime's pass leaves some."""
    turned = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Transpose"}
    for node in graph.node:
        if node.op_type in ("MatMul", "Gemm") and turned.get(node.input[1]) in weights:
            x, weight, *bias = node.input
            node.CopyFrom(helper.make_node("Gemm", [x, turned[weight], *bias], node.output, transB=1))


def save(traced: Traced, files: Mapping[str, Path], weights_file: Path) -> None:
    """Write each graph, and all their weights into one file, which is mapped and not parsed. Each is there once."""
    stored: dict[str, onnx.TensorProto] = {}
    with weights_file.open("wb") as data:

        def initializer(name: str) -> onnx.TensorProto:
            array = np.asarray(traced.weights[name], order="C")
            if array.nbytes <= ALIGNMENT or array.dtype == np.int64:  # the inference of shapes reads these
                return numpy_helper.from_array(array, name)
            data.write(bytes(-data.tell() % ALIGNMENT))
            tensor = onnx.TensorProto(name=name, dims=array.shape, data_location=onnx.TensorProto.EXTERNAL)
            tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
            for key, value in {"location": weights_file.name, "offset": data.tell(), "length": array.nbytes}.items():
                tensor.external_data.add(key=key, value=str(value))
            data.write(array.data)
            return tensor

        for role, model in traced.graphs.items():
            graph = model.graph
            nodes = needed_nodes(graph)
            used = dict.fromkeys(name for node in nodes for name in node.input)
            stored |= {name: initializer(name) for name in used if name in traced.weights and name not in stored}
            tensors = [tensor for tensor in (*graph.initializer, *stored.values()) if tensor.name in used]
            inputs = [each for each in graph.input if each.name in used and each.name not in traced.weights]
            graph = helper.make_graph(nodes, role, inputs, graph.output, tensors)
            whole = helper.make_model(graph, opset_imports=model.opset_import, ir_version=max(model.ir_version, 8))
            files[role].write_bytes(whole.SerializeToString())


def needed_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes that lead to an output, in their order."""
    needed, nodes = {output.name for output in graph.output}, []
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            needed.update(node.input)
            nodes.append(node)
    return nodes[::-1]
