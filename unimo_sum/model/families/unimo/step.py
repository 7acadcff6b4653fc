"""UNIMO's cached step."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, ClassVar

import paddle
from paddle import Tensor

from unimo_sum.batching.formats.unimo.cues import CUES
from unimo_sum.model import ops
from unimo_sum.model.attention import Attention
from unimo_sum.model.step import Advance, Inputs, Step, Vocabulary, by_head

if TYPE_CHECKING:
    from unimo_sum.model.families.unimo.network import Unimo


class UnimoStep(Step):
    """The cache has each layer's keys and values, and then a copy head's keys."""

    float_shapes: ClassVar = {"copy_cues": [-1, -1, CUES], "copy_mask": [-1, -1]}

    def __init__(self, network: "Unimo", banned: Collection[int]) -> None:
        vocabulary = Vocabulary(network.word_embeddings, network.lm_head.decoder_bias, banned)
        super().__init__(network, vocabulary, other_arrays=1 if network.config.copy_head else 0)
        if network.config.window_embedding:
            self.position_shape = (2, -1)

    def copy_keys(self, hidden: Tensor) -> list[Tensor]:
        return [self.network.copy_head.key(hidden)] if self.config.copy_head else []

    def encode(self, ids: Tensor, positions: Tensor, attention_with: Callable[..., Attention]) -> list[Tensor]:
        *lower, last = self.network.layers
        hidden, attention = self.network.embed(ids, positions, paddle.zeros_like(ids)), attention_with()
        entries: list[Tensor] = []
        for layer in lower:
            entries += layer.keys_and_values(hidden)
            hidden = layer.update(hidden, *entries[-2:], attention)
        return [*entries, *last.keys_and_values(hidden), *self.copy_keys(hidden)]

    def advance(self, inputs: Inputs, cache: Sequence[Tensor]) -> Advance:
        network, (*lower, last), attentions = self.network, self.network.layers, self.attentions(inputs, cache)
        hidden = network.embed(inputs["tokens"], inputs["positions"], inputs["types"])
        entries: list[Tensor] = []
        for layer, attention in zip(lower, attentions, strict=False):
            entries += layer.keys_and_values(hidden)
            hidden = layer.update(hidden, *entries[-2:], attention)
        keys, values = last.keys_and_values(hidden)
        entries += [keys, values, *self.copy_keys(hidden)]
        hidden = last.update(ops.take(hidden, inputs["predicting"]), keys, values, attentions[-1])
        if self.config.has_mask_slots:
            entries = [ops.take(entry, inputs["stored"]) for entry in entries]

        copy_weights = None
        if self.config.copy_head:
            query = by_head(network.copy_head.query(hidden), inputs["last_head_order"], self.config.head_size)
            affinity = paddle.matmul(query, cache[-1], transpose_y=True).sum(1).flatten(0, 1)  # [beams, slots]
            copy_weights = network.copy_head(hidden, affinity, inputs["copy_cues"], inputs["copy_mask"])
        return Advance(network.lm_head(hidden), entries, copy_weights)
