"""A network as the two calls of decoding: encode sources once, then step. Each family fills in its own layers."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from unimo_sum.model import ops
from unimo_sum.model.attention import Attention
from unimo_sum.model.cached import BLOCK, CacheShape

BANNED = -1e9
SOFTMAX_RANGE = 64.0


class Inputs(dict[str, Tensor]):
    """Tensors by the names of `StepInputs`. Each is made when it is first read, so a graph has no unused input."""

    def __init__(self, make: Callable[[str], Tensor]) -> None:
        self.make = make

    def __missing__(self, name: str) -> Tensor:
        return self.setdefault(name, self.make(name))


def by_head(x: Tensor, order: Tensor, head_size: int) -> Tensor:
    """[sources, heads, tokens, head_size], from [sources * tokens, width]."""
    return ops.take(x.reshape([-1, head_size]), order)


def for_each_head(mask: Tensor, heads: int) -> Tensor:
    """The mask with a copy for each head, where a broadcast sum would be many times slower than a plain one."""
    return paddle.concat([mask] * heads, axis=1) if paddle.in_dynamic_mode() else mask


def masked_softmax(scores: Tensor) -> Tensor:
    """Paddle puts a floor under a softmax's scores. Without it ONNX Runtime underflows, which is six times slower."""
    if not paddle.in_dynamic_mode():
        scores = paddle.maximum(scores, scores.max(-1, keepdim=True) - SOFTMAX_RANGE)
    return F.softmax(scores)


@dataclass(frozen=True)
class Queries:
    """Some of the fed tokens: what they see, and their order by head."""

    mask: Tensor | None  # [sources, heads or 1, queries, slots + fed]
    head_order: Tensor  # [sources, heads, queries]
    token_order: Tensor
    scale: float

    def attend(self, queries: Tensor, keys: Sequence[Tensor], values: Sequence[Tensor]) -> Tensor:
        """[tokens, width], from keys and values that come in parts, each [sources, heads, any, head_size]."""
        size = keys[0].shape[3]
        query = by_head(queries * self.scale, self.head_order, size)
        parts = [paddle.matmul(query, part, transpose_y=True) for part in keys]
        scores = paddle.concat(parts, axis=3) if len(keys) > 1 else parts[0]
        weights = [F.softmax(scores) if self.mask is None else masked_softmax(scores + self.mask)]
        if len(keys) > 1:
            lengths = [part.shape[2] if paddle.in_dynamic_mode() else paddle.shape(part)[2] for part in keys]
            weights = paddle.split(weights[0], lengths, axis=3)
        first, *others = map(paddle.matmul, weights, values)
        return ops.take(sum(others, first).reshape([-1, size]), self.token_order).reshape([-1, queries.shape[1]])


@dataclass(frozen=True)
class CachedAttention:
    """The beams of a source look into one shared cache, and at the tokens just fed."""

    keys: Tensor  # [sources, heads, slots, head_size]
    values: Tensor
    key_order: Tensor
    asking: Queries

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        keys, values = (by_head(x, self.key_order, self.keys.shape[3]) for x in (keys, values))
        return self.asking.attend(queries, [self.keys, keys], [self.values, values])


def recording(attention: Attention, entries: list[Tensor]) -> Attention:
    """An attention that also adds its keys and its values to `entries`."""

    def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        entries.extend([keys, values])
        return attention(queries, keys, values)

    return attend


class Vocabulary(nn.Layer):
    def __init__(self, weight: Tensor, bias: Tensor | None, banned: Collection[int]) -> None:
        super().__init__()
        shifts = np.zeros(weight.shape[0], np.float32) if bias is None else bias.numpy()
        shifts[list(banned)] = BANNED
        self.weight, self.bias = weight, paddle.to_tensor(shifts)

    def forward(self, hidden: Tensor) -> Tensor:
        return F.softmax(ops.linear(hidden, self.weight, self.bias, transposed=True))


class Advance(NamedTuple):
    """What a family's layers make of the fed tokens."""

    hidden: Tensor  # [sources * beams, width], for the vocabulary's product
    entries: list[Tensor]  # [sources * beams, heads * head_size], for the first arrays of the cache
    copy_weights: Tensor | None = None


class Step(nn.Layer):
    """One token for each beam. Only the likeliest tokens and those asked for come out, never a row of logits.

    An export encodes a source by feeding it to this step, over an empty cache, and so holds each weight once.
    A family whose step cannot do that defines `encoder_graph`.
    """

    encoder_graph: Callable[[Inputs], list[Tensor]] | None = None
    position_shape: Sequence[int] = (-1,)  # in an export
    float_shapes: ClassVar[dict[str, list[int]]] = {}  # likewise, of any inputs of floats that are the family's own

    def __init__(self, network: Any, vocabulary: Vocabulary, other_arrays: int = 0) -> None:
        super().__init__()
        self.network, self.config, self.vocabulary = network, network.config, vocabulary
        arrays = 2 * self.config.num_hidden_layers + other_arrays
        self.cache_shape = CacheShape(arrays, self.config.num_key_value_heads, self.config.head_size)

    def encode(self, ids: Tensor, positions: Tensor, attention_with: Callable[..., Attention]) -> list[Tensor]:
        """[tokens, heads * head_size] for each array of the cache. `attention_with` may be given a bias."""
        raise NotImplementedError

    def advance(self, inputs: Inputs, cache: Sequence[Tensor]) -> Advance:
        raise NotImplementedError

    def queries(self, inputs: Inputs, mask: Tensor | None, prefix: str = "") -> Queries:
        orders = inputs[f"{prefix}head_order"], inputs[f"{prefix}token_order"]
        return Queries(mask, *orders, self.config.attention_scale)

    def attentions(self, inputs: Inputs, cache: Sequence[Tensor]) -> list[Attention]:
        """Each layer's attention over the cache. In the last layer, only the tokens that predict ask."""
        lower, heads = self.config.num_hidden_layers - 1, self.cache_shape.heads
        asking = [self.queries(inputs, for_each_head(inputs["query_mask"], heads))] * lower if lower else []
        asking.append(self.queries(inputs, for_each_head(inputs["last_mask"], heads), "last_"))
        return [
            CachedAttention(cache[2 * depth], cache[2 * depth + 1], inputs["key_order"], own)
            for depth, own in enumerate(asking)
        ]

    def forward(self, inputs: Inputs, cache: Sequence[Tensor]) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The predictions by name, and the new tokens' cache entries. `decoding.backend` describes both."""
        hidden, entries, copy_weights = self.advance(inputs, cache)
        probs = self.vocabulary(hidden)
        ids, best = likeliest(probs, self.config.vocab_size, inputs["counts"])
        predictions = {"ids": ids, "probs": best, "watched": paddle.index_sample(probs, inputs["watched"])}
        if copy_weights is not None:
            predictions["copy_weights"] = copy_weights
        return predictions, entries


def likeliest(probs: Tensor, size: int, counts: Tensor) -> tuple[Tensor, Tensor]:
    """The best ids and their probabilities: the best blocks first, which is exact and several times faster."""
    block = min(BLOCK, size)
    peaks = F.max_pool2d(probs.reshape([1, -1, 1, size]), [1, block], ceil_mode=True)
    _, blocks = paddle.topk(peaks.reshape([-1, math.ceil(size / block)]), counts[:1])
    places = (blocks.unsqueeze(-1) * block + paddle.arange(block)).flatten(1)
    ids = paddle.minimum(places, paddle.full([], size - 1, "int64"))  # the last block may be short
    best, order = paddle.topk(paddle.index_sample(probs, ids) * (ids == places).astype("float32"), counts[1:])
    return paddle.index_sample(ids, order), best
