"""The network's decoding step as an ONNX graph."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import onnxruntime
import paddle
from paddle import Tensor, nn
from paddle.static import InputSpec

from unimo_sum.batching.cues import CUES
from unimo_sum.model.config import ModelConfig
from unimo_sum.model.families.unimo.step import Step
from unimo_sum.model.network import Network
from unimo_sum.runtime.startup import quietly
from unimo_sum.text.tokenizer import Tokenizer

OPSET = 17


class StepGraph(nn.Layer):
    def __init__(self, step: Step) -> None:
        super().__init__()
        self.step = step

    def forward(self, inputs: dict[str, Tensor], cache: list[Tensor]) -> list[Tensor]:
        outputs, entries = self.step(inputs, cache)
        return [*outputs, *entries]


def step_specs(config: ModelConfig) -> list[object]:
    heads = config.num_attention_heads
    integers = {name: [-1] for name in ("tokens", "types", "predicting", *["stored"] * config.has_slots)}
    integers |= {"positions": [2, -1] if config.window_embedding else [-1], "counts": [2], "watched": [-1, -1]}
    floats = {"copy_cues": [-1, -1, CUES], "copy_mask": [-1, -1]} if config.copy_head else {}
    for prefix in ("", "last_") if config.num_hidden_layers > 1 else ("last_",):  # an unused input cannot be saved
        integers |= {f"{prefix}token_order": [-1]}
        floats |= {f"{prefix}mask": [-1, 1, -1, -1]}
    integers |= {"head_order": [-1, heads, -1], "last_head_order": [-1, heads, -1]}
    inputs = {
        name: InputSpec(shape, "int64" if name in integers else "float32", name)
        for name, shape in (integers | floats).items()
    }
    return [
        inputs,
        [InputSpec([-1, heads, -1, config.head_size], "float32", f"cache_{i}") for i in range(config.cache_arrays)],
    ]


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


@contextmanager
def traced_on_cpu() -> Iterator[None]:
    """The graph is then the same from any machine."""
    device = paddle.get_device()
    paddle.set_device("cpu")
    try:
        yield
    finally:
        paddle.set_device(device)


def to_onnx(graph: nn.Layer, specs: Sequence[object]) -> onnx.ModelProto:
    graph.eval()
    with tempfile.TemporaryDirectory() as scratch, silenced():
        import paddle2onnx

        stem = f"{scratch}/graph"
        paddle.jit.save(paddle.jit.to_static(graph, input_spec=specs, full_graph=True), stem)
        paddle2onnx.export(f"{stem}.json", f"{stem}.pdiparams", f"{stem}.onnx", OPSET, optimize_tool="none")
        # paddle2onnx writes weights as Constant nodes. This pass makes them initializers, which can be quantized.
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{stem}.folded.onnx"
        kept_apart = ["ConstantFolding"]  # it would store the word embeddings again, transposed
        onnxruntime.InferenceSession(f"{stem}.onnx", options, ["CPUExecutionProvider"], disabled_optimizers=kept_apart)
        return onnx.load(options.optimized_model_filepath)


def step_graph(network: Network, tokenizer: Tokenizer) -> onnx.ModelProto:
    return to_onnx(StepGraph(Step(network, tokenizer, encodes=True)), step_specs(network.config))
