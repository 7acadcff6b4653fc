"""A chat model's cached step. Keys are cached already rotated, so the order of the slots does not matter."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import paddle
from paddle import Tensor

from unimo_sum.model.attention import Attention
from unimo_sum.model.step import Advance, Inputs, Step, Vocabulary, recording

if TYPE_CHECKING:
    from unimo_sum.model.families.decoder.network import Decoder


class DecoderStep(Step):
    def __init__(self, network: "Decoder", banned: Collection[int]) -> None:
        super().__init__(network, Vocabulary(network.output_weight, None, banned))

    def through(self, ids: Tensor, positions: Tensor, attentions: Sequence[Attention], wanted: Tensor) -> Advance:
        """The last states of the `wanted` tokens, and the keys and values of all."""
        network, entries = self.network, list[Tensor]()
        hidden, rotation = network.embed(ids), network.rotation(positions)
        for depth, (layer, attention) in enumerate(zip(network.layers, attentions, strict=True), 1):
            hidden = layer(
                hidden, rotation, recording(attention, entries), wanted if depth == len(attentions) else None
            )
        return Advance(network.final_norm(hidden), entries)

    def encode(self, ids: Tensor, positions: Tensor, attention_with: Callable[..., Attention]) -> list[Tensor]:
        # Nothing reads the last layer's output, so one token goes through it, and attends to nothing.
        attentions = [attention_with()] * (self.config.num_hidden_layers - 1) + [lambda queries, *_: queries]
        return self.through(ids, positions, attentions, paddle.zeros([1], "int64")).entries

    def advance(self, inputs: Inputs, cache: Sequence[Tensor]) -> Advance:
        return self.through(inputs["tokens"], inputs["positions"], self.attentions(inputs, cache), inputs["predicting"])
