"""Linear, layer norm and dropout. On a CPU, Paddle's own gradients and masks cost as much as the products do."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.autograd import PyLayer
from paddle.nn import functional as F

from unimo_sum.model import bf16

EPSILON = 1e-5
per_thread = threading.local()  # lanes would draw from Paddle's one generator in a different order each time


def trains_on_cpu(*inputs: Tensor) -> bool:
    wanted = paddle.in_dynamic_mode() and paddle.is_grad_enabled() and not all(x.stop_gradient for x in inputs)
    return wanted and inputs[0].place.is_cpu_place()


def view(tensor: Tensor) -> np.ndarray:
    return np.from_dlpack(tensor.detach())


@contextmanager
def bf16_products() -> Iterator[None]:
    """Within it, this thread's dense layers multiply in bfloat16, and so will their gradients."""
    per_thread.bf16 = True
    try:
        yield
    finally:
        per_thread.bf16 = False


def add_bias(product: Tensor, bias: Tensor) -> Tensor:
    np.add(view(product), view(bias), out=view(product))
    return product


def in_bf16(tensor: Tensor) -> np.ndarray:
    return bf16.rounded(np.ascontiguousarray(view(tensor)))


class Affine(PyLayer):
    """Paddle sums a bias's gradient one element at a time."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, transposed: bool, low: bool) -> Tensor:
        context.transposed, context.wanted = transposed, [not tensor.stop_gradient for tensor in (x, weight, bias)]
        context.factors = (in_bf16(x), in_bf16(weight)) if low else None
        if low:
            return add_bias(bf16.matmul(context.factors[0], context.factors[1], transpose_y=transposed), bias)
        context.save_for_backward(x, weight)
        return add_bias(paddle.matmul(x, weight, transpose_y=transposed), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        matmul, upstream = (bf16.matmul, in_bf16(gradient)) if context.factors else (paddle.matmul, gradient)
        (x, weight), context.factors = context.factors or context.saved_tensor(), None
        for_x, for_weight, for_bias = context.wanted
        left, right = (upstream, x) if context.transposed else (x, upstream)
        return (
            matmul(upstream, weight, transpose_y=not context.transposed) if for_x else None,
            matmul(left, right, transpose_x=True) if for_weight else None,
            paddle.to_tensor(view(gradient).sum(0)) if for_bias else None,
        )


class Normalize(PyLayer):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        context.wanted = [not tensor.stop_gradient for tensor in (x, weight, bias)]
        return F.layer_norm(x, x.shape[-1], weight, bias, EPSILON)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, upstream = map(view, (*context.saved_tensor(), gradient))
        size = x.shape[1]
        unit = x - x.mean(1, keepdims=True)
        inverse_deviation = (np.einsum("ij,ij->i", unit, unit)[:, None] / size + EPSILON) ** -0.5
        unit *= inverse_deviation
        for_weight, for_x = np.einsum("ij,ij->j", upstream, unit), upstream * weight
        unit *= np.einsum("ij,ij->i", for_x, unit)[:, None] / size
        for_x -= for_x.mean(1, keepdims=True)
        for_x -= unit
        for_x *= inverse_deviation
        gradients = zip((for_x, for_weight, upstream.sum(0)), context.wanted, strict=True)
        return tuple(paddle.to_tensor(array) if wanted else None for array, wanted in gradients)


class Masked(PyLayer):
    @staticmethod
    def forward(context: Any, x: Tensor, rate: float) -> Tensor:
        bits = per_thread.generator.random_raw(x.size // 4 + 1)
        context.kept = (bits.view(np.uint16)[: x.size] >= round(rate * 2**16)).reshape(x.shape)
        context.scale = 1 / (1 - rate)
        return Masked.backward(context, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        scaled = gradient * context.scale
        np.multiply(view(scaled), context.kept, out=view(scaled))
        return scaled


def linear(x: Tensor, weight: Tensor, bias: Tensor, transposed: bool = False) -> Tensor:
    if not paddle.in_dynamic_mode():  # a CUDA build traces F.linear as linear_v2, which paddle2onnx cannot convert
        return paddle.matmul(x, weight, transpose_y=transposed) + bias
    if not x.place.is_cpu_place():
        return paddle.matmul(x, weight, transpose_y=True) + bias if transposed else F.linear(x, weight, bias)
    low = getattr(per_thread, "bf16", False)
    if low or trains_on_cpu(x, weight, bias):
        return Affine.apply(x, weight, bias, transposed, low)
    return add_bias(paddle.matmul(x, weight, transpose_y=transposed), bias)


def seed_dropout(*seeds: int) -> None:
    """For this thread, on a CPU."""
    per_thread.generator = np.random.SFC64(seeds)


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate:
        return x
    return Masked.apply(x, rate) if x.place.is_cpu_place() else F.dropout(x, rate)


def take(x: Tensor, rows: Tensor) -> Tensor:
    """x[rows]. Also stands in for transposing heads, which Paddle's CPU kernel does twenty times slower."""
    # In an export, F.embedding refuses a table of unknown length.
    return F.embedding(rows, x) if paddle.in_dynamic_mode() else paddle.gather_nd(x, rows.unsqueeze(-1))


def parameter(layer: nn.Layer, *shape: int) -> Tensor:
    """Zeros, since every value is about to be loaded and drawing random ones takes seconds."""
    return layer.create_parameter(list(shape), default_initializer=nn.initializer.Constant(0))


class Linear(nn.Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = parameter(self, inputs, outputs), parameter(self, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class LayerNorm(nn.Layer):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight, self.bias = parameter(self, size), parameter(self, size)

    def forward(self, x: Tensor) -> Tensor:
        if trains_on_cpu(x, self.weight, self.bias):
            return Normalize.apply(x, self.weight, self.bias)
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, EPSILON)


class Embedding(nn.Layer):
    def __init__(self, rows: int, size: int) -> None:
        super().__init__()
        self.weight = parameter(self, rows, size)

    def forward(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.weight)
