"""The network as the two calls of decoding: encode sources once, then step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from unimo_sum.errors import UserError
from unimo_sum.model import ops
from unimo_sum.model.attention import Attention
from unimo_sum.model.config import BLOCK, ModelConfig
from unimo_sum.model.families.unimo.network import Unimo
from unimo_sum.text.tokenizer import Tokenizer

BANNED = -1e9


def banned_ids(tokenizer: Tokenizer, config: ModelConfig) -> list[int]:
    """The rows of the vocabulary that get no probability."""
    vocab_size = config.vocab_size
    if tokenizer.vocab_size > vocab_size:
        raise UserError(
            f"vocab.txt has {tokenizer.vocab_size} tokens but the model has {vocab_size}. They are not from one model."
        )
    banned = {*tokenizer.never_generated, tokenizer.target_marks(config.objective)[0]}
    if config.copies_by_bias:  # a source's unknown characters take their probability from [UNK]
        banned.remove(tokenizer.unk_token_id)
    return [*banned, *range(tokenizer.vocab_size, vocab_size)]


def encode(network: Unimo, ids: Tensor, positions: Tensor, attention: Attention) -> list[Tensor]:
    """What later steps read of each token, all [tokens, hidden]: each layer's keys and values, then copy keys."""
    hidden = network.embed(ids, positions, paddle.zeros_like(ids))
    entries: list[Tensor] = []
    for layer in network.layers[:-1]:
        keys, values = layer.keys_and_values(hidden)
        hidden = layer.update(hidden, keys, values, attention)
        entries += [keys, values]
    entries += network.layers[-1].keys_and_values(hidden)
    return entries if network.copy_head is None else [*entries, network.copy_head.key(hidden)]


@dataclass(frozen=True)
class Queries:
    """Some of the fed tokens: what they see, and their order by head."""

    mask: Tensor  # [sources, heads or 1, queries, slots + fed]
    head_order: Tensor  # [sources, heads, queries]
    token_order: Tensor

    @classmethod
    def of(cls, inputs: dict[str, Tensor], prefix: str, heads: int) -> "Queries":
        mask = inputs.get(f"{prefix}mask")
        if paddle.in_dynamic_mode():  # Paddle's broadcast sum is many times slower than a plain one
            mask = paddle.concat([mask] * heads, axis=1)
        return cls(mask, inputs[f"{prefix}head_order"], inputs.get(f"{prefix}token_order"))

    def by_head(self, x: Tensor, head_size: int) -> Tensor:
        return ops.take(x.reshape([-1, head_size]), self.head_order)  # [sources, heads, queries, head_size]


@dataclass(frozen=True)
class CachedAttention:
    """The beams of a source look into one shared cache, and at the tokens just fed."""

    keys: Tensor  # [sources, heads, slots, head_size]
    values: Tensor
    fed: Queries
    asking: Queries

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        size = self.keys.shape[3]
        query = self.asking.by_head(queries * size**-0.5, size)
        scores = [paddle.matmul(query, seen, transpose_y=True) for seen in (self.keys, self.fed.by_head(keys, size))]
        weights = F.softmax(paddle.concat(scores, axis=3) + self.asking.mask)
        old, new = paddle.split(weights, [self.keys.shape[2], self.fed.head_order.shape[2]], axis=3)
        mixed = paddle.matmul(old, self.values) + paddle.matmul(new, self.fed.by_head(values, size))
        return ops.take(mixed.reshape([-1, size]), self.asking.token_order).reshape([-1, queries.shape[1]])


class Step(nn.Layer):
    """One token for each beam. Only the likeliest tokens and those asked for come out, never a row of logits.

    One that `encodes` can be fed a source too, over an empty cache. So an export is one graph, with each weight once.
    """

    def __init__(self, network: Unimo, tokenizer: Tokenizer, encodes: bool = False) -> None:
        super().__init__()
        self.network, self.encodes = network, encodes
        bias = network.lm_head.decoder_bias.numpy()
        bias[banned_ids(tokenizer, network.config)] = BANNED
        self.bias = paddle.to_tensor(bias)

    def forward(self, inputs: dict[str, Tensor], cache: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """The predictions, and the new tokens' cache entries. `decoding.backend` describes both."""
        network, config = self.network, self.network.config
        hidden = network.embed(inputs["tokens"], inputs["positions"], inputs["types"])
        fed, predicting = (Queries.of(inputs, prefix, config.num_attention_heads) for prefix in ("", "last_"))
        entries: list[Tensor] = []
        for index, layer in enumerate(network.layers):
            is_last = index == config.num_hidden_layers - 1
            keys, values = layer.keys_and_values(hidden)
            entries += [keys, values]
            if is_last and self.encodes and network.copy_head is not None:
                entries.append(network.copy_head.key(hidden))
            attention = CachedAttention(cache[2 * index], cache[2 * index + 1], fed, predicting if is_last else fed)
            hidden = layer.update(
                ops.take(hidden, inputs["predicting"]) if is_last else hidden, keys, values, attention
            )
        if config.has_slots:
            entries = [ops.take(entry, inputs["stored"]) for entry in entries]

        probs = F.softmax(ops.linear(network.lm_head(hidden), network.word_embeddings, self.bias, transposed=True))
        outputs = [*self.likeliest(probs, inputs["counts"]), paddle.index_sample(probs, inputs["watched"])]
        if network.copy_head is not None:
            query = predicting.by_head(network.copy_head.query(hidden), config.head_size)
            affinity = paddle.matmul(query, cache[-1], transpose_y=True).sum(1).flatten(0, 1)  # [beams, slots]
            outputs.append(network.copy_head(hidden, affinity, inputs["copy_cues"], inputs["copy_mask"]))
        return outputs, entries

    def likeliest(self, probs: Tensor, counts: Tensor) -> list[Tensor]:
        """Exact top-k in two passes, the best blocks and then their best tokens: several times faster than one."""
        size = self.network.config.vocab_size
        block = min(BLOCK, size)
        peaks = F.max_pool2d(probs.reshape([1, -1, 1, size]), [1, block], ceil_mode=True)
        _, blocks = paddle.topk(peaks.reshape([-1, math.ceil(size / block)]), counts[:1])
        places = (blocks.unsqueeze(-1) * block + paddle.arange(block)).flatten(1)
        ids = paddle.minimum(places, paddle.full([], size - 1, "int64"))  # the last block may be short
        best, order = paddle.topk(paddle.index_sample(probs, ids) * (ids == places).astype("float32"), counts[1:])
        return [paddle.index_sample(ids, order), best]
