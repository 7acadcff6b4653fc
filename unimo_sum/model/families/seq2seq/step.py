"""An encoder-decoder's cached step.

Each layer has one array of keys and one of values. The source's slots hold those that cross-attention reads, and the
others those of self-attention, which gathers them so as not to pass over the source a second time.
"""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
from paddle import Tensor, nn
from paddle.nn import functional as F

from unimo_sum.model.attention import Attention, Bias
from unimo_sum.model.step import Advance, CachedAttention, Inputs, Step, Vocabulary, by_head, for_each_head, recording

if TYPE_CHECKING:
    from unimo_sum.model.families.seq2seq.network import Seq2Seq


class DistanceBias(nn.Layer):
    """T5's bias as a table by distance, since a graph cannot call NumPy for the buckets."""

    def __init__(self, bias: Bias, reach: int) -> None:
        super().__init__()
        self.reach = reach  # the last bucket has all that is further off
        self.table = bias(np.arange(-self.reach, self.reach + 1)[None]).squeeze(1).t().detach().contiguous()

    def forward(self, distances: Tensor) -> Tensor:
        """[sources, heads, queries, keys], from [sources, queries, keys]."""
        return F.embedding(distances.clip(-self.reach, self.reach) + self.reach, self.table).transpose([0, 3, 1, 2])


class Seq2SeqStep(Step):
    def __init__(self, network: "Seq2Seq", banned: Collection[int]) -> None:
        super().__init__(network, Vocabulary(network.output_weight, network.output_bias, banned))
        self.encoder_bias, self.decoder_bias = (
            DistanceBias(stack.bias, network.config.relative_attention_max_distance) if stack.bias else None
            for stack in (network.encoder, network.decoder)
        )

    def memory(self, ids: Tensor, positions: Tensor, attention: Attention) -> list[Tensor]:
        encoder = self.network.encoder
        hidden = self.network.embed(encoder, ids, positions)
        for layer in encoder.layers:
            hidden = layer(hidden, attention)
        encoded = encoder.finish(hidden)
        return [entry for layer in self.network.decoder.layers for entry in layer.memory(encoded)]

    def encode(self, ids: Tensor, positions: Tensor, attention_with: Callable[..., Attention]) -> list[Tensor]:
        return self.memory(ids, positions, attention_with(self.network.encoder.bias))

    def encoder_graph(self, inputs: Inputs) -> list[Tensor]:
        """`encode` for one source, whose tokens all see each other."""
        positions, bias = inputs["positions"], None
        if self.encoder_bias is not None:
            bias = self.encoder_bias(positions.reshape([1, 1, -1]) - positions.reshape([1, -1, 1]))
        asking, size = self.queries(inputs, bias), self.config.head_size

        def attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            return asking.attend(queries, *([by_head(x, asking.head_order, size)] for x in (keys, values)))

        return self.memory(inputs["ids"], positions, attention)

    def advance(self, inputs: Inputs, cache: Sequence[Tensor]) -> Advance:
        network, heads, entries = self.network, self.cache_shape.heads, list[Tensor]()
        written_mask = for_each_head(inputs["written_mask"], heads)
        if self.decoder_bias is not None:
            written_mask = written_mask + self.decoder_bias(inputs["written_distances"])
        of_written = self.queries(inputs, written_mask)
        of_source = self.queries(inputs, for_each_head(inputs["source_mask"], heads))

        def cross_attention(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            return of_source.attend(queries, [keys], [values])

        hidden = network.embed(network.decoder, inputs["tokens"], inputs["positions"])
        for depth, layer in enumerate(network.decoder.layers):
            arrays = cache[2 * depth : 2 * depth + 2]
            keys, values = (by_head(array, inputs["written_rows"], self.config.head_size) for array in arrays)
            attention = CachedAttention(keys, values, of_written.head_order, of_written)
            hidden = layer(hidden, recording(attention, entries), arrays, cross_attention)
        return Advance(network.before_output(network.decoder.finish(hidden)), entries)
