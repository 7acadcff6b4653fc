"""The parts that every family is built of.

On a CPU, Paddle's own broadcasts, sums and masks cost as much as the products do, so NumPy does those.
"""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.autograd import PyLayer
from paddle.nn import functional as F

EPSILON = 1e-5


def tanh_gelu(x: Tensor) -> Tensor:
    if paddle.in_dynamic_mode():
        return F.gelu(x, approximate=True)
    # paddle2onnx would write the exact GELU in its place. ONNX Runtime fuses this form.
    return x * 0.5 * (paddle.tanh((x + x.pow(3) * 0.044715) * (2 / np.pi) ** 0.5) + 1)


ACTIVATIONS = {  # by Transformers' names
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_new": tanh_gelu,
    "silu": F.silu,
    "swish": F.silu,
}
per_thread = threading.local()  # lanes would draw from Paddle's one generator in a different order each time


def on_cpu() -> bool:
    return paddle.get_device() == "cpu"


def runs_on_cpu(x: Tensor) -> bool:
    """Whether NumPy can work on the tensor: it is not on a GPU, nor being traced for an export."""
    return paddle.in_dynamic_mode() and x.place.is_cpu_place()


def trains_on_cpu(*inputs: Tensor) -> bool:
    return runs_on_cpu(inputs[0]) and paddle.is_grad_enabled() and not all(x.stop_gradient for x in inputs)


def view(tensor: Tensor) -> np.ndarray:
    return np.from_dlpack(tensor.detach())


def add_to(x: Tensor, y: Tensor) -> Tensor:
    """x, with y added in place."""
    np.add(view(x), view(y), out=view(x))
    return x


def product(x: np.ndarray, y: np.ndarray | float) -> Tensor:
    """x * y, in the shape of x."""
    result = paddle.empty(x.shape, "float32")
    np.multiply(x, y, out=view(result))
    return result


class Affine(PyLayer):
    """Paddle sums a bias's gradient one element at a time."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, transposed: bool) -> Tensor:
        context.transposed, context.wanted = transposed, [not tensor.stop_gradient for tensor in (x, weight, bias)]
        context.save_for_backward(x, weight)
        return add_to(paddle.matmul(x, weight, transpose_y=transposed), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (for_x, for_weight, for_bias) = context.saved_tensor(), context.wanted
        left, right = (gradient, x) if context.transposed else (x, gradient)
        return (
            paddle.matmul(gradient, weight, transpose_y=not context.transposed) if for_x else None,
            paddle.matmul(left, right, transpose_x=True) if for_weight else None,
            paddle.to_tensor(view(gradient).sum(0)) if for_bias else None,
        )


class Rotate(PyLayer):
    """Its gradient is the same turn the other way, so no input is kept."""

    @staticmethod
    def turned(x: Tensor, cos: np.ndarray, sin: np.ndarray, quarter_turn: Tensor) -> Tensor:
        result = paddle.matmul(x, quarter_turn)
        rows = view(result)
        rows *= sin
        rows += view(x) * cos
        return result

    @staticmethod
    def forward(context: Any, x: Tensor, cos: Tensor, sin: Tensor, quarter_turn: Tensor) -> Tensor:
        context.turn = view(cos), view(sin), quarter_turn
        return Rotate.turned(x, *context.turn)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        cos, sin, quarter_turn = context.turn
        return Rotate.turned(gradient, cos, -sin, quarter_turn), None, None, None


class Gate(PyLayer):
    """silu(gate) * x, which keeps only those two."""

    @staticmethod
    def forward(context: Any, gate: Tensor, x: Tensor) -> Tensor:
        context.save_for_backward(gate, x)
        context.wanted, result = [not tensor.stop_gradient for tensor in (gate, x)], F.silu(gate)
        np.multiply(view(result), view(x), out=view(result))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gate, x = map(view, context.saved_tensor())
        sigmoid = view(F.sigmoid(context.saved_tensor()[0]))
        silu = gate * sigmoid
        sigmoid += silu * (1 - sigmoid)  # now the slope of silu
        sigmoid *= x
        slopes = zip((sigmoid, silu), context.wanted, strict=True)
        return tuple(product(view(gradient), slope) if wanted else None for slope, wanted in slopes)


class RootMeanSquare(PyLayer):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        context.save_for_backward(x, weight)
        context.wanted, rows = [not tensor.stop_gradient for tensor in (x, weight)], view(x)
        context.inverse = (np.einsum("ij,ij->i", rows, rows)[:, None] / x.shape[1] + epsilon) ** -0.5
        result = product(rows, context.inverse)
        np.multiply(view(result), view(weight), out=view(result))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        x, weight, upstream = map(view, (*context.saved_tensor(), gradient))
        result, (for_x, for_weight) = product(upstream, weight), context.wanted
        rows = view(result)
        rows -= x * (np.einsum("ij,ij->i", rows, x)[:, None] * context.inverse**2 / x.shape[1])
        rows *= context.inverse
        return (
            result if for_x else None,
            paddle.to_tensor(np.einsum("ij,ij->j", upstream, x * context.inverse)) if for_weight else None,
        )


class Normalize(PyLayer):
    """Paddle 3.3's own gradient is slow on a CPU and, where the norm's weights are frozen, wrong."""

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


class LowRankAffine(PyLayer):
    """x @ (weight + scale * up @ down).T for a frozen weight, with each sum made in place."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, down: Tensor, up: Tensor, scale: float) -> Tensor:
        narrow = paddle.matmul(x, down, transpose_y=True).scale_(scale)
        context.save_for_backward(x, weight, down, up, narrow)
        context.scale, context.wanted = scale, [not tensor.stop_gradient for tensor in (x, down)]
        return add_to(paddle.matmul(x, weight, transpose_y=True), paddle.matmul(narrow, up, transpose_y=True))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, down, up, narrow), (for_x, for_factors) = context.saved_tensor(), context.wanted
        for_narrow = paddle.matmul(gradient, up).scale_(context.scale)
        return (
            add_to(paddle.matmul(gradient, weight), paddle.matmul(for_narrow, down)) if for_x else None,
            None,
            paddle.matmul(for_narrow, x, transpose_x=True) if for_factors else None,
            paddle.matmul(gradient, narrow, transpose_x=True) if for_factors else None,
        )


class Masked(PyLayer):
    @staticmethod
    def forward(context: Any, x: Tensor, rate: float) -> Tensor:
        context.kept, context.scale = kept(x.shape, rate), 1 / (1 - rate)
        return Masked.backward(context, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return product(view(gradient), context.kept).scale_(context.scale)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, transposed: bool = False) -> Tensor:
    if bias is None:
        return paddle.matmul(x, weight, transpose_y=transposed)
    if trains_on_cpu(x, weight, bias):
        return Affine.apply(x, weight, bias, transposed)
    if runs_on_cpu(x):
        return add_to(paddle.matmul(x, weight, transpose_y=transposed), bias)
    if transposed or not paddle.in_dynamic_mode():  # a CUDA build traces F.linear as an op that paddle2onnx lacks
        return paddle.matmul(x, weight, transpose_y=transposed) + bias
    return F.linear(x, weight, bias)


def rotate(x: Tensor, cos: Tensor, sin: Tensor, quarter_turn: Tensor) -> Tensor:
    """x with each pair of channels turned by its angle. The matrix `quarter_turn` makes a pair (a, b) into (-b, a)."""
    if runs_on_cpu(x):
        return Rotate.apply(x, cos, sin, quarter_turn)
    return x * cos + paddle.matmul(x, quarter_turn) * sin


def swiglu(gate: Tensor, x: Tensor) -> Tensor:
    return Gate.apply(gate, x) if trains_on_cpu(gate, x) else F.silu(gate) * x


def seed_dropout(*seeds: int) -> None:
    """For this thread, on a CPU."""
    per_thread.generator = np.random.SFC64(seeds)


def kept(shape: Sequence[int], rate: float) -> np.ndarray:
    """True for what does not drop out."""
    size = math.prod(shape)
    bits = per_thread.generator.random_raw(size // 4 + 1)
    return (bits.view(np.uint16)[:size] >= round(rate * 2**16)).reshape(shape)


def dropout_rate(layer: nn.Layer, rate: float) -> float:
    """The rate while the layer trains, and otherwise none."""
    return rate if layer.training else 0.0


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate:
        return x
    return Masked.apply(x, rate) if x.place.is_cpu_place() else F.dropout(x, rate)


def residual(hidden: Tensor, update: Tensor, rate: float) -> Tensor:
    return hidden + dropout(update, rate).astype(hidden.dtype)


def take(x: Tensor, rows: Tensor) -> Tensor:
    """x[rows]. Also stands in for transposing heads, which Paddle's CPU kernel does twenty times slower."""
    # In an export, F.embedding refuses a table of unknown length.
    return F.embedding(rows, x) if paddle.in_dynamic_mode() else paddle.gather_nd(x, rows.unsqueeze(-1))


def parameter(layer: nn.Layer, *shape: int) -> Tensor:
    """Zeros, since every value is about to be loaded and drawing random ones takes seconds."""
    return layer.create_parameter(list(shape), default_initializer=nn.initializer.Constant(0))


class LowRank(nn.Layer):
    """LoRA's two factors, which are trained beside a frozen dense layer."""

    def __init__(self, down: np.ndarray, up: np.ndarray, scale: float) -> None:
        super().__init__()
        self.down, self.up, self.scale = parameter(self, *down.shape), parameter(self, *up.shape), scale
        self.down.set_value(down.astype(np.float32))
        self.up.set_value(up.astype(np.float32))

    def forward(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if runs_on_cpu(x):
            y = LowRankAffine.apply(x, weight, self.down, self.up, self.scale)
            return y if bias is None else add_to(y, bias)  # which is frozen, and leaves every gradient as it is
        y, narrow = linear(x, weight, bias, transposed=True), paddle.matmul(x, self.down, transpose_y=True)
        return y + paddle.matmul(narrow * self.scale, self.up, transpose_y=True).astype(y.dtype)


class Linear(nn.Layer):
    """Its weight is [inputs, outputs] as in Paddle or, if `transposed`, [outputs, inputs] as in PyTorch."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True, transposed: bool = False) -> None:
        super().__init__()
        self.weight = parameter(self, outputs, inputs) if transposed else parameter(self, inputs, outputs)
        self.bias, self.transposed = parameter(self, outputs) if bias else None, transposed
        self.adapter: LowRank | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.adapter is not None:
            return self.adapter(x, self.weight, self.bias)
        return linear(x, self.weight, self.bias, self.transposed)


class RMSNorm(nn.Layer):
    def __init__(self, size: int, epsilon: float) -> None:
        super().__init__()
        self.weight, self.epsilon = parameter(self, size), epsilon

    def forward(self, x: Tensor) -> Tensor:
        if runs_on_cpu(x):
            return RootMeanSquare.apply(x, self.weight, self.epsilon)
        x = x.astype("float32")
        return x / paddle.sqrt(x.pow(2).mean(-1, keepdim=True) + self.epsilon) * self.weight  # as ONNX Runtime fuses it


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
