"""Attention under a given mask, over real tokens. Queries, keys, values and the result are all [tokens, hidden]."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import paddle
from paddle import Tensor
from paddle.nn import functional as F

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.indices import heads_first, padded_rows, ranges
from unimo_sum.model import ops
from unimo_sum.model.config import ModelConfig
from unimo_sum.text.tokenizer.layout import HIDDEN

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
GPU_ALIGNMENT = 8  # the fused kernels want a length that divides by this
LAST_FUSED = 9  # Paddle 3.3 picks its memory-efficient kernel up to sm121, but builds it only below sm100


def blocks_of(masks: Sequence[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each run of queries whose first visible key is the same: that key, and the mask less the keys that none sees.

    So the windows of a long source cost what they would apart.
    """
    offset = 0
    for mask in masks:
        visible = mask > HIDDEN
        firsts = visible.argmax(1)
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(firsts)) + 1, len(mask)]):
            unseen = visible[start:stop].max(0)[::-1].argmax() if stop < len(mask) else 0
            yield offset + firsts[start], mask[start:stop, firsts[start] : mask.shape[1] - unseen]
        offset += mask.shape[1]


class BlockAttention:
    """For a CPU: one block at a time, which fits the cache and does no work on padding.

    Each of `masks` is the [queries, keys] of tokens that see no others. They follow one another.
    """

    def __init__(self, masks: Sequence[np.ndarray], config: ModelConfig, dropout: float) -> None:
        self.heads, self.head_size, self.dropout = config.num_attention_heads, config.head_size, dropout
        first_keys, masks = zip(*blocks_of(masks), strict=True)
        self.query_counts, self.key_counts = ([mask.shape[axis] for mask in masks] for axis in (0, 1))
        query_order = heads_first(self.query_counts, self.heads)
        self.query_order, self.token_order = paddle.to_tensor(query_order), paddle.to_tensor(np.argsort(query_order))
        key_rows = ranges(np.multiply(first_keys, self.heads), np.multiply(self.key_counts, self.heads))
        self.key_order = paddle.to_tensor(key_rows[heads_first(self.key_counts, self.heads)])
        # One copy for each head, since a broadcast sum is many times slower than a plain one.
        self.masks = [paddle.to_tensor(np.tile(mask, (self.heads, 1, 1))) if mask.any() else None for mask in masks]

    def split(self, x: Tensor, order: Tensor, counts: list[int]) -> list[Tensor]:
        rows = ops.take(x.reshape([-1, self.head_size]), order)
        parts = paddle.split(rows, [count * self.heads for count in counts])
        return [part.reshape([self.heads, -1, self.head_size]) for part in parts]  # [heads, length, head_size]

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        mixed = []
        for query, key, value, mask in zip(
            self.split(queries * self.head_size**-0.5, self.query_order, self.query_counts),
            self.split(keys, self.key_order, self.key_counts),
            self.split(values, self.key_order, self.key_counts),
            self.masks,
            strict=True,
        ):
            scores = paddle.matmul(query, key, transpose_y=True)
            weights = ops.dropout(F.softmax(scores if mask is None else scores + mask), self.dropout)
            mixed.append(paddle.matmul(weights, value).reshape([-1, self.head_size]))
        return ops.take(paddle.concat(mixed), self.token_order).reshape(queries.shape)


@dataclass(frozen=True)
class PaddedAttention:
    """For a GPU: all blocks in one call of the fused kernel."""

    query_rows: Tensor  # [blocks, queries]
    key_rows: Tensor  # [blocks, keys]
    token_places: Tensor
    mask: Tensor  # [blocks, 1, queries, keys]
    config: ModelConfig
    dropout: float

    @classmethod
    def of(cls, masks: Sequence[np.ndarray], config: ModelConfig, dropout: float, length: int = 0) -> "PaddedAttention":
        """`length` is the fewest keys of a padded block, so that batches of one length have one shape."""
        query_rows, token_places = padded_rows([len(mask) for mask in masks], GPU_ALIGNMENT)
        key_rows, _ = padded_rows([mask.shape[1] for mask in masks], GPU_ALIGNMENT, length)
        padded = np.full((len(masks), 1, query_rows.shape[1], key_rows.shape[1]), HIDDEN, np.float32)
        for block, mask in zip(padded[:, 0], masks, strict=True):
            block[: len(mask), : mask.shape[1]] = np.maximum(mask, HIDDEN)  # -1e9 is -inf in fp16
        query, key, places, mask = map(paddle.to_tensor, (query_rows, key_rows, token_places, padded))
        return cls(query, key, places, mask, config, dropout)

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        shape = [0, 0, self.config.num_attention_heads, self.config.head_size]
        attend = F.scaled_dot_product_attention if gpu_generation(queries) <= LAST_FUSED else plain_attention
        mixed = attend(
            # auto_cast makes a lookup fp32, and the kernels want the type of the mask.
            ops.take(queries, self.query_rows).astype(queries.dtype).reshape(shape),
            ops.take(keys, self.key_rows).astype(queries.dtype).reshape(shape),
            ops.take(values, self.key_rows).astype(queries.dtype).reshape(shape),
            self.mask.astype(queries.dtype),
            self.dropout,
        )
        return ops.take(mixed.reshape([-1, self.config.hidden_size]), self.token_places)


def gpu_generation(x: Tensor) -> int:
    """The major compute capability of the tensor's GPU, such as 9 for sm90, or 0 on a CPU."""
    return paddle.device.cuda.get_device_capability(x.place.gpu_device_id())[0] if x.place.is_gpu_place() else 0


def plain_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float) -> Tensor:
    """What the fused kernel returns, [blocks, queries, heads, head_size]. Paddle's own switch is not thread-safe."""
    query, key, value = (x.transpose([0, 2, 1, 3]) for x in (query, key, value))
    weights = F.softmax(paddle.matmul(query * query.shape[-1] ** -0.5, key, transpose_y=True) + mask)
    return paddle.matmul(F.dropout(weights, dropout), value).transpose([0, 2, 1, 3])


def on_cpu() -> bool:
    return paddle.get_device() == "cpu"


def attention_for(masks: Sequence[np.ndarray], config: ModelConfig) -> Attention:
    return (BlockAttention if on_cpu() else PaddedAttention.of)(masks, config, 0.0)


def batch_attention(batch: Batch, queries: np.ndarray, config: ModelConfig, dropout: float) -> Attention:
    """The attention of `queries`, places in the flattened rows, under the batch's mask.

    A CPU takes an example at a time, and a GPU the rows as they were packed and padded.
    """
    length, tokens = batch.input_ids.shape[1], batch.token_indices
    bounds = np.cumsum(batch.lengths)[:-1] if on_cpu() else np.flatnonzero(np.diff(tokens // length)) + 1
    masks = []
    for keys in np.split(tokens, bounds):
        own = queries[queries.searchsorted(keys[0]) : queries.searchsorted(keys[-1], "right")]
        masks.append(batch.attention_mask[keys[0] // length, 0][own % length][:, keys % length])
    return BlockAttention(masks, config, dropout) if on_cpu() else PaddedAttention.of(masks, config, dropout, length)
