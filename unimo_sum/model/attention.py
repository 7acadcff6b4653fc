"""Attention under a given mask, over real tokens. Queries, keys, values and the result are [tokens, width]."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple, Protocol

import numpy as np
import paddle
from paddle import Tensor
from paddle.autograd import PyLayer
from paddle.nn import functional as F

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.indices import padded_rows
from unimo_sum.model import ops
from unimo_sum.text.tokenizer.layout import HIDDEN

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
Bias = Callable[[np.ndarray], Tensor]  # from each key's distance to its query, what each head adds to its score
CAUSAL_BLOCK = 96  # queries; the keys after the last of them are left out
GPU_ALIGNMENT = 8  # the fused kernels want a length that divides by this
FIRST_FLASH = 8  # below it, and in fp32, the fused kernel's backward pass can give NaN under dropout
LAST_FUSED = 9  # Paddle 3.3 picks its memory-efficient kernel up to sm121, but builds it only below sm100


class Heads(Protocol):
    """What attention reads of a config. Query heads that share a key and a value lie next to each other."""

    @property
    def num_attention_heads(self) -> int: ...
    @property
    def num_key_value_heads(self) -> int: ...
    @property
    def head_size(self) -> int: ...
    @property
    def attention_scale(self) -> float: ...


class Block(NamedTuple):
    """Some queries, and the only keys that they may see."""

    queries: slice
    keys: slice
    mask: np.ndarray  # [queries, last keys]: those before are all visible

    def distances(self) -> np.ndarray:
        return np.r_[self.keys] - np.r_[self.queries][:, None]


def blocks_of(masks: Sequence[np.ndarray]) -> Iterator[Block]:
    """Each run of queries whose first visible key is the same.

    So the windows of a long source cost what they would apart, and a causal mask little more than its triangle.
    """
    query_offset = key_offset = 0
    for mask in masks:
        visible = mask > HIDDEN
        firsts = visible.argmax(1)
        cuts = {0, *np.flatnonzero(np.diff(firsts)) + 1, len(mask)}
        if (np.diff(visible.sum(1)) == 1).all():  # each sees one more than the last
            cuts.update(range(0, len(mask) - CAUSAL_BLOCK // 2, CAUSAL_BLOCK))
        for start, stop in pairwise(sorted(cuts)):
            first, end = firsts[start], mask.shape[1] - np.flip(visible[start:stop].any(0)).argmax()
            own = mask[start:stop, first:end]
            queries = slice(query_offset + start, query_offset + stop)
            keys = slice(key_offset + first, key_offset + end)
            yield Block(queries, keys, own[:, np.append(own.any(0), True).argmax() :])
        query_offset, key_offset = query_offset + len(mask), key_offset + mask.shape[1]


class BlockAttention:
    """For a CPU: one block at a time, which fits the cache and does no work on padding.

    Each of `masks` is the [queries, keys] of tokens that see no others. They follow one another.
    """

    def __init__(self, masks: Sequence[np.ndarray], config: Heads, dropout: float, bias: Bias | None = None) -> None:
        self.config, self.dropout, self.blocks = config, dropout, list(blocks_of(masks))
        self.biases = [bias(block.distances()) for block in self.blocks] if bias else []

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return Attend.apply(self, queries, keys, values, *self.biases)

    def by_head(self, x: Tensor) -> np.ndarray:
        """A view of it as [heads, tokens, head_size]."""
        return ops.view(x).reshape(x.shape[0], -1, self.config.head_size).swapaxes(0, 1)

    def part(self, heads: np.ndarray, rows: slice, scale: float = 1) -> Tensor:
        """A copy of those rows as [key heads, any, head_size], where heads that share a key follow one another."""
        return ops.product(heads[:, rows], scale).reshape([self.config.num_key_value_heads, -1, self.config.head_size])


class Attend(PyLayer):
    """softmax(query @ key + mask + bias) @ value for each block. Of all between, only the softmax is kept."""

    @staticmethod
    def forward(
        context: Any, plan: BlockAttention, queries: Tensor, keys: Tensor, values: Tensor, *biases: Tensor
    ) -> Tensor:
        inputs, mixed = (queries, keys, values, *biases), paddle.empty(queries.shape, "float32")
        query, key, value, output = map(plan.by_head, (queries, keys, values, mixed))
        context.plan, context.wanted, context.weights = plan, [not x.stop_gradient for x in inputs], []
        for block, bias in zip_longest(plan.blocks, biases):
            asking = plan.part(query, block.queries, plan.config.attention_scale)
            weights = paddle.matmul(asking, plan.part(key, block.keys), transpose_y=True)
            scores = ops.view(weights).reshape(len(query), len(block.mask), -1)  # [heads, queries, keys]
            scores[..., scores.shape[2] - block.mask.shape[1] :] += block.mask
            if bias is not None:
                scores += ops.view(bias)
            scores -= scores.max(-1, keepdims=True)
            np.exp(scores, out=scores)
            scores *= 1 / np.einsum("ijk->ij", scores)[..., None]
            kept = ops.kept(weights.shape, plan.dropout) if plan.dropout else None
            part = paddle.matmul(dropped(weights, kept), plan.part(value, block.keys, 1 / (1 - plan.dropout)))
            output[:, block.queries] = ops.view(part).reshape(len(query), len(block.mask), -1)
            if any(context.wanted):
                context.weights.append((weights, kept))
        context.save_for_backward(queries, keys, values, mixed)
        return mixed

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        plan, saved = context.plan, context.saved_tensor()
        query, key, value, output, upstream = map(plan.by_head, (*saved, gradient))
        gradients = [paddle.zeros_like(x) for x in saved[:3]]
        for_query, for_key, for_value = map(plan.by_head, gradients)
        scale, means = plan.config.attention_scale, np.einsum("ijk,ijk->ij", upstream, output)[..., None]
        for block in plan.blocks:
            (weights, kept), shape = context.weights.pop(0), (len(query), len(block.mask), -1)
            coming = plan.part(upstream, block.queries, 1 / (1 - plan.dropout))
            for_value[:, block.keys] += ops.view(paddle.matmul(dropped(weights, kept), coming, transpose_x=True))
            for_scores = dropped(paddle.matmul(coming, plan.part(value, block.keys), transpose_y=True), kept)
            scores = ops.view(for_scores).reshape(shape)
            scores -= means[:, block.queries]
            scores *= ops.view(weights).reshape(shape)
            asking, asked = plan.part(query, block.queries, scale), plan.part(key, block.keys, scale)
            for_query[:, block.queries] = ops.view(paddle.matmul(for_scores, asked)).reshape(shape)
            for_key[:, block.keys] += ops.view(paddle.matmul(for_scores, asking, transpose_x=True))
            if plan.biases:
                gradients.append(for_scores.reshape(scores.shape))
        return tuple(each if wanted else None for each, wanted in zip(gradients, context.wanted, strict=True))


def dropped(weights: Tensor, kept: np.ndarray | None) -> Tensor:
    return weights if kept is None else ops.product(ops.view(weights), kept)


@dataclass(frozen=True)
class PaddedAttention:
    """For a GPU: all blocks in one call of the fused kernel."""

    query_rows: Tensor  # [blocks, queries]
    key_rows: Tensor  # [blocks, keys]
    token_places: Tensor
    mask: Tensor  # [blocks, 1 or heads, queries, keys]
    config: Heads
    dropout: float

    @classmethod
    def of(
        cls, masks: Sequence[np.ndarray], config: Heads, dropout: float, bias: Bias | None = None, length: int = 0
    ) -> "PaddedAttention":
        """`length` is the fewest keys of a padded block, so that batches of one length have one shape."""
        query_rows, token_places = padded_rows([len(mask) for mask in masks], GPU_ALIGNMENT)
        key_rows, _ = padded_rows([mask.shape[1] for mask in masks], GPU_ALIGNMENT, length)
        padded = np.full((len(masks), 1, query_rows.shape[1], key_rows.shape[1]), HIDDEN, np.float32)
        for block, mask in zip(padded[:, 0], masks, strict=True):
            block[: len(mask), : mask.shape[1]] = np.maximum(mask, HIDDEN)  # -1e9 is -inf in fp16
        query, key, places, mask = map(paddle.to_tensor, (query_rows, key_rows, token_places, padded))
        if bias:
            mask = mask + bias(key_rows[:, None] - query_rows[:, :, None])
        return cls(query, key, places, mask, config, dropout)

    def by_head(self, x: Tensor, rows: Tensor, dtype: paddle.dtype) -> Tensor:
        """[blocks, length, heads, head_size]. auto_cast makes a lookup fp32, and the kernels want one type."""
        heads = ops.take(x, rows).astype(dtype).reshape([0, 0, -1, self.config.head_size])
        copies = self.config.num_attention_heads // heads.shape[2]
        return heads if copies == 1 else heads.unsqueeze(3).tile([1, 1, 1, copies, 1]).flatten(2, 3)

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        dtype, generation = queries.dtype, gpu_generation(queries)
        drops_out_safely = not self.dropout or (generation >= FIRST_FLASH and dtype != paddle.float32)
        is_fused = generation <= LAST_FUSED and drops_out_safely and self.mask.stop_gradient
        if self.config.attention_scale != self.config.head_size**-0.5:  # by which both kernels scale
            queries = queries * (self.config.attention_scale * self.config.head_size**0.5)
        mixed = (F.scaled_dot_product_attention if is_fused else plain_attention)(
            self.by_head(queries, self.query_rows, dtype),
            self.by_head(keys, self.key_rows, dtype),
            self.by_head(values, self.key_rows, dtype),
            self.mask.astype(dtype),
            self.dropout,
        )
        return ops.take(mixed.reshape([-1, queries.shape[1]]), self.token_places)


def gpu_generation(x: Tensor) -> int:
    """The major compute capability of the tensor's GPU, such as 9 for sm90, or 0 on a CPU."""
    return paddle.device.cuda.get_device_capability(x.place.gpu_device_id())[0] if x.place.is_gpu_place() else 0


def plain_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float) -> Tensor:
    """What the fused kernel returns, [blocks, queries, heads, head_size]. Paddle's own switch is not thread-safe."""
    query, key, value = (x.transpose([0, 2, 1, 3]) for x in (query, key, value))
    weights = F.softmax(paddle.matmul(query * query.shape[-1] ** -0.5, key, transpose_y=True) + mask)
    return paddle.matmul(F.dropout(weights, dropout), value).transpose([0, 2, 1, 3])


def attention_for(masks: Sequence[np.ndarray], config: Heads, bias: Bias | None = None) -> Attention:
    return (BlockAttention if ops.on_cpu() else PaddedAttention.of)(masks, config, 0.0, bias)


def batch_attention(
    batch: Batch, queries: np.ndarray, keys: np.ndarray, config: Heads, dropout: float, bias: Bias | None = None
) -> Attention:
    """The attention of `queries` to `keys`, both places in the flattened rows, under the batch's mask.

    A CPU takes an example at a time, and a GPU the rows as they were packed and padded. A `bias` is for tokens that
    attend to themselves.
    """
    length, tokens = batch.input_ids.shape[1], batch.token_indices
    bounds = np.cumsum(batch.lengths)[:-1] if ops.on_cpu() else np.flatnonzero(np.diff(tokens // length)) + 1
    own_queries, own_keys = (np.split(places, places.searchsorted(tokens[bounds])) for places in (queries, keys))
    masks = [
        batch.attention_mask[seen[0] // length, 0][asking % length][:, seen % length]
        for asking, seen in zip(own_queries, own_keys, strict=True)
    ]
    if ops.on_cpu():
        return BlockAttention(masks, config, dropout, bias)
    return PaddedAttention.of(masks, config, dropout, bias, length if len(keys) == len(tokens) else 0)
