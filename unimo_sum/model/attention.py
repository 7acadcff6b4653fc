"""Attention under a given mask, over real tokens. Queries, keys, values and the result are [tokens, width]."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import paddle
from paddle import Tensor
from paddle.autograd import PyLayer
from paddle.nn import functional as F

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.indices import heads_first, padded_rows, ranges, starts_of
from unimo_sum.model import ops
from unimo_sum.text.tokenizer.layout import HIDDEN

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
Bias = Callable[[np.ndarray], Tensor | None]  # from each key's distance to its query, what each head adds to its score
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


def no_bias(distances: np.ndarray) -> None:
    return None


def blocks_of(masks: Sequence[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each run of queries whose first visible key is the same: that key, and the mask less the keys that none sees.

    So the windows of a long source cost what they would apart, and a causal mask little more than its triangle.
    """
    offset = 0
    for mask in masks:
        visible = mask > HIDDEN
        firsts = visible.argmax(1)
        cuts = {0, *np.flatnonzero(np.diff(firsts)) + 1, len(mask)}
        if not visible[0, 1:].any():
            cuts.update(range(0, len(mask) - CAUSAL_BLOCK // 2, CAUSAL_BLOCK))
        for start, stop in pairwise(sorted(cuts)):
            unseen = visible[start:stop].max(0)[::-1].argmax() if stop < len(mask) else 0
            yield offset + firsts[start], mask[start:stop, firsts[start] : mask.shape[1] - unseen]
        offset += mask.shape[1]


class Attend(PyLayer):
    """One block's softmax(query @ key + mask + bias) @ value, on a CPU, with the scores worked on in place."""

    @staticmethod
    def forward(
        context: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, mask: np.ndarray, dropout: float
    ) -> Tensor:
        weights = paddle.matmul(query, key, transpose_y=True)
        scores = ops.view(weights).reshape(-1, len(mask), key.shape[1])  # [heads, queries, keys]
        scores[..., key.shape[1] - mask.shape[1] :] += mask
        if bias is not None:
            scores += ops.view(bias)
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        scores *= 1 / np.einsum("ijk->ij", scores)[..., None]
        context.kept, context.scale = ops.kept(weights.shape, dropout) if dropout else None, 1 / (1 - dropout)
        mixed = paddle.matmul(Attend.dropped(context, weights), value).scale_(context.scale)
        context.save_for_backward(query, key, value, weights, mixed)
        context.wanted = [not x.stop_gradient for x in (query, key, value, bias) if x is not None]
        context.by_head = scores.shape
        return mixed

    @staticmethod
    def dropped(context: Any, weights: Tensor) -> Tensor:
        return weights if context.kept is None else ops.product(ops.view(weights), context.kept)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, weights, mixed = context.saved_tensor()
        mean = np.einsum("ijk,ijk->ij", ops.view(gradient), ops.view(mixed))[..., None]  # of a query's gradients
        gradient = gradient * context.scale
        for_scores = Attend.dropped(context, paddle.matmul(gradient, value, transpose_y=True))
        scores = ops.view(for_scores)
        scores -= mean
        scores *= ops.view(weights)
        gradients = (
            paddle.matmul(for_scores, key),
            paddle.matmul(for_scores, query, transpose_x=True),
            paddle.matmul(Attend.dropped(context, weights), gradient, transpose_x=True),
            for_scores.reshape(context.by_head),
        )
        return tuple(each if wanted else None for each, wanted in zip(gradients, context.wanted, strict=False))


class BlockAttention:
    """For a CPU: one block at a time, which fits the cache and does no work on padding.

    Each of `masks` is the [queries, keys] of tokens that see no others. They follow one another.
    """

    def __init__(self, masks: Sequence[np.ndarray], config: Heads, dropout: float, bias: Bias = no_bias) -> None:
        self.config, self.dropout = config, dropout
        heads, key_heads = config.num_attention_heads, config.num_key_value_heads
        first_keys, masks = zip(*blocks_of(masks), strict=True)
        query_counts, key_counts = (np.array([mask.shape[axis] for mask in masks]) for axis in (0, 1))
        self.query_sizes, self.key_sizes = (query_counts * heads).tolist(), (key_counts * key_heads).tolist()
        query_order = heads_first(query_counts, heads)
        self.query_order, self.token_order = paddle.to_tensor(query_order), paddle.to_tensor(np.argsort(query_order))
        key_rows = ranges(np.multiply(first_keys, key_heads), key_counts * key_heads)
        self.key_order = paddle.to_tensor(key_rows[heads_first(key_counts, key_heads)])
        self.biases = [
            bias(np.arange(first_key, first_key + keys) - np.arange(first_query, first_query + queries)[:, None])
            for first_query, queries, first_key, keys in zip(
                starts_of(query_counts), query_counts, first_keys, key_counts, strict=True
            )
        ]
        # Only from the first key that it has anything to say of.
        self.masks = [mask[:, np.append(mask.any(0), True).argmax() :] for mask in masks]

    def split(self, x: Tensor, order: Tensor, sizes: list[int]) -> list[Tensor]:
        """Each block's [key heads, rows, head_size]. The queries of heads that share a key follow one another."""
        size = self.config.head_size
        parts = paddle.split(ops.take(x.reshape([-1, size]), order), sizes)
        return [part.reshape([self.config.num_key_value_heads, -1, size]) for part in parts]

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        blocks = zip(
            self.split(queries * self.config.attention_scale, self.query_order, self.query_sizes),
            self.split(keys, self.key_order, self.key_sizes),
            self.split(values, self.key_order, self.key_sizes),
            self.biases,
            self.masks,
            strict=True,
        )
        mixed = [Attend.apply(*block, self.dropout).reshape([-1, self.config.head_size]) for block in blocks]
        return ops.take(paddle.concat(mixed), self.token_order).reshape(queries.shape)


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
        cls, masks: Sequence[np.ndarray], config: Heads, dropout: float, bias: Bias = no_bias, length: int = 0
    ) -> "PaddedAttention":
        """`length` is the fewest keys of a padded block, so that batches of one length have one shape."""
        query_rows, token_places = padded_rows([len(mask) for mask in masks], GPU_ALIGNMENT)
        key_rows, _ = padded_rows([mask.shape[1] for mask in masks], GPU_ALIGNMENT, length)
        padded = np.full((len(masks), 1, query_rows.shape[1], key_rows.shape[1]), HIDDEN, np.float32)
        for block, mask in zip(padded[:, 0], masks, strict=True):
            block[: len(mask), : mask.shape[1]] = np.maximum(mask, HIDDEN)  # -1e9 is -inf in fp16
        query, key, places, mask = map(paddle.to_tensor, (query_rows, key_rows, token_places, padded))
        added = bias(key_rows[:, None] - query_rows[:, :, None])
        return cls(query, key, places, mask if added is None else mask + added, config, dropout)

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


def attention_for(masks: Sequence[np.ndarray], config: Heads, bias: Bias = no_bias) -> Attention:
    return (BlockAttention if ops.on_cpu() else PaddedAttention.of)(masks, config, 0.0, bias)


def batch_attention(
    batch: Batch, queries: np.ndarray, keys: np.ndarray, config: Heads, dropout: float, bias: Bias = no_bias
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
