"""Prefix attention over real tokens. Queries, keys, values and the result are all [tokens, hidden]."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import paddle
from paddle import Tensor
from paddle.nn import functional as F

from unimo_sum.batching.indices import heads_first, padded_rows, visible_keys
from unimo_sum.model import ops
from unimo_sum.model.config import ModelConfig
from unimo_sum.tokenizer.layout import HIDDEN

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
GPU_ALIGNMENT = 8  # the fused kernels want a length that divides by this


@dataclass(frozen=True)
class Spans:
    """For each example: its tokens, how many of them are source, and the run of them that ask."""

    lengths: np.ndarray
    source_lengths: np.ndarray
    query_starts: np.ndarray
    query_counts: np.ndarray

    def mask(self, example: int, queries: int, keys: int) -> np.ndarray:
        """Padding asks as the last real token does, so that no row is wholly hidden."""
        asking = self.query_starts[example] + np.minimum(np.arange(queries), self.query_counts[example] - 1)
        return np.where(visible_keys(self.source_lengths[example], asking, keys), np.float32(0), np.float32(HIDDEN))


class ExampleAttention:
    """For a CPU: one example at a time, which fits the cache and does no work on padding."""

    def __init__(self, spans: Spans, config: ModelConfig, dropout: float) -> None:
        self.heads, self.head_size, self.dropout = config.num_attention_heads, config.head_size, dropout
        self.query_counts, self.key_counts = spans.query_counts.tolist(), spans.lengths.tolist()
        query_order = heads_first(self.query_counts, self.heads)
        self.query_order, self.token_order = paddle.to_tensor(query_order), paddle.to_tensor(np.argsort(query_order))
        self.key_order = paddle.to_tensor(heads_first(self.key_counts, self.heads))
        masks = map(spans.mask, range(len(spans.lengths)), self.query_counts, self.key_counts)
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
    """For a GPU: all examples in one call of the fused kernel."""

    query_rows: Tensor  # [examples, queries]
    key_rows: Tensor  # [examples, keys]
    token_places: Tensor
    mask: Tensor  # [examples, 1, queries, keys]
    config: ModelConfig
    dropout: float

    @classmethod
    def of(cls, spans: Spans, config: ModelConfig, dropout: float) -> "PaddedAttention":
        query_rows, token_places = padded_rows(spans.query_counts, GPU_ALIGNMENT)
        key_rows, _ = padded_rows(spans.lengths, GPU_ALIGNMENT)
        masks = [spans.mask(example, query_rows.shape[1], key_rows.shape[1]) for example in range(len(key_rows))]
        query, key, places, mask = map(paddle.to_tensor, (query_rows, key_rows, token_places, np.stack(masks)[:, None]))
        return cls(query, key, places, mask, config, dropout)

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        shape = [0, 0, self.config.num_attention_heads, self.config.head_size]
        mixed = F.scaled_dot_product_attention(
            # auto_cast makes a lookup fp32, and the kernels want the type of the mask.
            ops.take(queries, self.query_rows).astype(queries.dtype).reshape(shape),
            ops.take(keys, self.key_rows).astype(queries.dtype).reshape(shape),
            ops.take(values, self.key_rows).astype(queries.dtype).reshape(shape),
            self.mask.astype(queries.dtype),
            self.dropout,
        )
        return ops.take(mixed.reshape([-1, self.config.hidden_size]), self.token_places)


def attention_for(spans: Spans, config: ModelConfig, dropout: float = 0.0) -> Attention:
    return (ExampleAttention if paddle.get_device() == "cpu" else PaddedAttention.of)(spans, config, dropout)
