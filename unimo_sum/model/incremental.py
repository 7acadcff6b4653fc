"""The network as the two calls of decoding: encode sources once, then step. Both export to ONNX."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from unimo_sum.errors import UserError
from unimo_sum.model import ops
from unimo_sum.model.attention import Attention
from unimo_sum.model.config import BLOCK, ModelConfig
from unimo_sum.model.network import Network
from unimo_sum.tokenizer.unimo import Tokenizer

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


def encode(network: Network, ids: Tensor, positions: Tensor, attention: Attention) -> list[Tensor]:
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
class CachedAttention:
    """The beams of a source look into one shared cache, and each at its own new token."""

    keys: Tensor  # [sources, heads, slots, head_size]
    values: Tensor
    mask: Tensor  # [sources, heads, beams, slots + beams]
    head_order: Tensor  # [sources, heads, beams]
    token_order: Tensor

    def by_head(self, x: Tensor) -> Tensor:
        return ops.take(x.reshape([-1, self.keys.shape[3]]), self.head_order)  # [sources, heads, beams, head_size]

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        head_size = self.keys.shape[3]
        query = self.by_head(queries * head_size**-0.5)
        scores = [paddle.matmul(query, seen, transpose_y=True) for seen in (self.keys, self.by_head(keys))]
        weights = F.softmax(paddle.concat(scores, axis=3) + self.mask)
        old, new = paddle.split(weights, [self.keys.shape[2], self.head_order.shape[2]], axis=3)
        mixed = paddle.matmul(old, self.values) + paddle.matmul(new, self.by_head(values))
        return ops.take(mixed.reshape([-1, head_size]), self.token_order).reshape([-1, queries.shape[1]])


class Step(nn.Layer):
    """One token for each beam. Only the likeliest tokens and those asked for come out, never a row of logits."""

    def __init__(self, network: Network, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.network = network
        bias = network.lm_head.decoder_bias.numpy()
        bias[banned_ids(tokenizer, network.config)] = BANNED
        filler = -len(bias) % BLOCK
        self.blocks = (len(bias) + filler) // BLOCK
        self.bias = paddle.to_tensor(np.pad(bias, (0, filler), constant_values=BANNED))
        self.words = paddle.to_tensor(np.pad(network.word_embeddings.numpy(), [(0, filler), (0, 0)]))

    def forward(self, inputs: dict[str, Tensor], cache: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """The predictions, and the new tokens' cache entries. `decoding.backend` describes both."""
        network, heads = self.network, self.network.config.num_attention_heads
        hidden = network.embed(inputs["tokens"], inputs["positions"], paddle.ones_like(inputs["tokens"]))
        mask = paddle.concat([inputs["mask"]] * heads, axis=1)
        entries: list[Tensor] = []
        for index, layer in enumerate(network.layers):
            attention = CachedAttention(
                cache[2 * index], cache[2 * index + 1], mask, inputs["head_order"], inputs["token_order"]
            )
            keys, values = layer.keys_and_values(hidden)
            hidden = layer.update(hidden, keys, values, attention)
            entries += [keys, values]
        final = hidden
        if network.config.has_slots:  # each beam fed a token, which is cached, and then a slot, which predicts
            entries, final = [self.pairs(entry)[0] for entry in entries], self.pairs(hidden)[1]

        probs = F.softmax(ops.linear(network.lm_head(final), self.words, self.bias, transposed=True))
        outputs = [*self.likeliest(probs, inputs["counts"]), paddle.index_sample(probs, inputs["watched"])]
        if network.copy_head is not None:
            query = attention.by_head(network.copy_head.query(hidden))
            affinity = paddle.matmul(query, cache[-1], transpose_y=True).sum(1).flatten(0, 1)  # [beams, slots]
            affinity = affinity[1::2] if network.config.has_slots else affinity
            outputs.append(network.copy_head(final, affinity, inputs["copy_cues"], inputs["copy_mask"]))
        return outputs, entries

    def pairs(self, rows: Tensor) -> list[Tensor]:
        """The even rows, and the odd ones."""
        return paddle.split(rows.reshape([-1, 2 * self.network.config.hidden_size]), 2, axis=1)

    def likeliest(self, probs: Tensor, counts: Tensor) -> list[Tensor]:
        """Exact top-k in two passes, the best blocks and then their best tokens: several times faster than one."""
        peaks = F.max_pool2d(probs.reshape([1, -1, self.blocks, BLOCK]), [1, BLOCK]).reshape([-1, self.blocks])
        _, blocks = paddle.topk(peaks, counts[:1])
        ids = (blocks.unsqueeze(-1) * BLOCK + paddle.arange(BLOCK)).flatten(1)
        best, places = paddle.topk(paddle.index_sample(probs, ids), counts[1:])
        return [paddle.index_sample(ids, places), best]
