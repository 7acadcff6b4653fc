"""The original Transformer, as BART, Pegasus and T5 vary it: in their norms, and in how they tell positions."""

from collections.abc import Callable, Collection, Sequence
from functools import cache, partial

import numpy as np
import paddle
from paddle import Tensor, nn

from unimo_sum.batching.batch import Batch
from unimo_sum.model import ops
from unimo_sum.model.attention import Attention, Bias, batch_attention
from unimo_sum.model.families.seq2seq.config import Seq2SeqConfig
from unimo_sum.model.families.seq2seq.step import Seq2SeqStep
from unimo_sum.model.network import Logits, Network

BART_FIRST_POSITION = 2


def norm(config: Seq2SeqConfig) -> nn.Layer:
    return ops.RMSNorm(config.d_model, config.layer_norm_epsilon) if config.is_t5 else ops.LayerNorm(config.d_model)


def dense(config: Seq2SeqConfig, inputs: int, outputs: int) -> ops.Linear:
    return ops.Linear(inputs, outputs, bias=not config.is_t5, transposed=True)


class Projections(nn.Layer):
    def __init__(self, config: Seq2SeqConfig) -> None:
        super().__init__()
        size, wide = config.d_model, config.num_attention_heads * config.head_size
        self.q_proj, self.k_proj, self.v_proj = (dense(config, size, wide) for _ in range(3))
        self.out_proj = dense(config, wide, size)

    def memory(self, x: Tensor) -> list[Tensor]:
        return [self.k_proj(x), self.v_proj(x)]

    def forward(self, x: Tensor, attention: Attention, memory: Sequence[Tensor] = ()) -> Tensor:
        return self.out_proj(attention(self.q_proj(x), *(memory or self.memory(x))))


class Layer(nn.Layer):
    def __init__(self, config: Seq2SeqConfig, decodes: bool) -> None:
        super().__init__()
        self.config, wide = config, config.decoder_ffn_dim if decodes else config.encoder_ffn_dim
        self.self_attn, self.self_attn_layer_norm = Projections(config), norm(config)
        if decodes:
            self.encoder_attn, self.encoder_attn_layer_norm = Projections(config), norm(config)
        self.fc1, self.fc2 = dense(config, config.d_model, wide), dense(config, wide, config.d_model)
        self.gated = dense(config, config.d_model, wide) if config.gated else None
        self.final_layer_norm = norm(config)

    def memory(self, encoded: Tensor) -> list[Tensor]:
        """The keys and values that this layer of the decoder reads of the source."""
        return self.encoder_attn.memory(encoded)

    def feed_forward(self, x: Tensor) -> Tensor:
        widened = ops.ACTIVATIONS[self.config.activation_function](self.fc1(x))
        if self.gated is not None:
            widened = widened * self.gated(x)
        return self.fc2(ops.dropout(widened, ops.dropout_rate(self, self.config.activation_dropout)))

    def add(self, hidden: Tensor, part: Callable[[Tensor], Tensor], its_norm: nn.Layer) -> Tensor:
        dropout = ops.dropout_rate(self, self.config.dropout)
        if self.config.normalize_before:
            return ops.residual(hidden, part(its_norm(hidden)), dropout)
        return its_norm(ops.residual(hidden, part(hidden), dropout))

    def forward(
        self,
        hidden: Tensor,
        attention: Attention,
        memory: Sequence[Tensor] = (),
        cross_attention: Attention | None = None,
    ) -> Tensor:
        hidden = self.add(hidden, partial(self.self_attn.forward, attention=attention), self.self_attn_layer_norm)
        if cross_attention is not None:
            read_source = partial(self.encoder_attn.forward, attention=cross_attention, memory=memory)
            hidden = self.add(hidden, read_source, self.encoder_attn_layer_norm)
        return self.add(hidden, self.feed_forward, self.final_layer_norm)


class Sinusoids(nn.Layer):
    """Pegasus's positions: all the sines, then all the cosines."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.frequencies = paddle.to_tensor(10_000 ** -(np.arange(0, size, 2) / size), "float32")

    def forward(self, positions: Tensor) -> Tensor:
        angles = positions.astype("float32").unsqueeze(-1) * self.frequencies
        return paddle.concat([paddle.sin(angles), paddle.cos(angles)], axis=-1)


class Stack(nn.Layer):
    """The encoder or the decoder."""

    def __init__(self, config: Seq2SeqConfig, decodes: bool) -> None:
        super().__init__()
        self.config, self.decodes, self.relative_bias = config, decodes, None
        if config.is_t5:
            self.relative_bias = ops.Embedding(config.relative_attention_num_buckets, config.num_attention_heads)
        elif config.model_type == "pegasus":
            self.embed_positions = Sinusoids(config.d_model)
        else:
            self.embed_positions = ops.Embedding(BART_FIRST_POSITION + config.max_position_embeddings, config.d_model)
            self.layernorm_embedding = norm(config)
        depth = config.decoder_layers if decodes else config.encoder_layers
        self.layers = nn.LayerList(Layer(config, decodes) for _ in range(depth))
        self.layer_norm = norm(config) if config.normalize_before else nn.Identity()

    def start(self, words: Tensor, positions: Tensor) -> Tensor:
        """The first layer's input, from the tokens' embeddings."""
        hidden = words * self.config.d_model**0.5 if self.config.scale_embedding else words
        if self.config.model_type == "pegasus":
            hidden = hidden + self.embed_positions(positions)
        elif self.config.model_type == "bart":
            hidden = self.layernorm_embedding(hidden + self.embed_positions(positions + BART_FIRST_POSITION))
        return ops.dropout(hidden, ops.dropout_rate(self, self.config.dropout))

    def finish(self, hidden: Tensor) -> Tensor:
        hidden = self.layer_norm(hidden)
        return ops.dropout(hidden, ops.dropout_rate(self, self.config.dropout)) if self.config.is_t5 else hidden

    @property
    def bias(self) -> Bias | None:
        return None if self.relative_bias is None else partial(self.look_up_bias, self.relative_bias.weight)

    def look_up_bias(self, table: Tensor, distances: np.ndarray) -> Tensor:
        """What T5 adds to the scores: [..., heads, queries, keys], from the distances [..., queries, keys]."""
        heads, buckets = self.config.num_attention_heads, self.config.buckets(distances, not self.decodes)
        rows = buckets[..., None, :, :] * heads + np.arange(heads)[:, None, None]
        return ops.take(table.reshape([-1, 1]), paddle.to_tensor(rows)).squeeze(-1)


class Seq2Seq(Network):
    def __init__(self, config: Seq2SeqConfig) -> None:
        super().__init__()
        self.config = config
        self.shared = ops.Embedding(config.vocab_size, config.d_model)
        self.encoder, self.decoder = Stack(config, decodes=False), Stack(config, decodes=True)
        self.lm_head = None if config.tie_word_embeddings else ops.Embedding(config.vocab_size, config.d_model)
        self.final_logits_bias = None if config.is_t5 else ops.parameter(self, 1, config.vocab_size)

    @property
    def layers(self) -> list[Layer]:
        return [*self.encoder.layers, *self.decoder.layers]

    @property
    def embeddings(self) -> list[nn.Layer]:
        return [self.shared]

    @property
    def output_weight(self) -> Tensor:
        return (self.lm_head or self.shared).weight

    @property
    def output_bias(self) -> Tensor | None:
        return None if self.final_logits_bias is None else self.final_logits_bias.flatten()

    def embed(self, stack: Stack, ids: Tensor, positions: Tensor) -> Tensor:
        return stack.start(self.shared(ids), positions)

    def before_output(self, hidden: Tensor) -> Tensor:
        return hidden * self.config.d_model**-0.5 if self.config.scale_decoder_outputs else hidden

    def run_stack(self, stack: Stack, batch: Batch, seed: int, encoded: Tensor | None = None) -> Tensor:
        """The last states of the stack's own tokens: the sources' in the encoder, and the titles' in the decoder."""
        tokens, dropout = batch.token_indices, ops.dropout_rate(self, self.config.attention_dropout)
        is_own = batch.token_type_ids.take(tokens) == stack.decodes
        own = tokens[is_own]
        new_attention = partial(batch_attention, batch, own, own, self.config, dropout, stack.bias)
        # A recomputed layer has a backward pass of its own, so it must look a trained bias up afresh.
        attention = new_attention if self.recompute else cache(new_attention)
        cross_attention = batch_attention(batch, own, tokens[~is_own], self.config, dropout) if stack.decodes else None

        def run_layer(layer: Layer, x: Tensor, source: Tensor | None) -> Tensor:
            return layer(x, attention(), () if source is None else layer.memory(source), cross_attention)

        ops.seed_dropout(seed, stack.decodes, 0)
        hidden = self.embed(stack, *(paddle.to_tensor(ids.take(own)) for ids in (batch.input_ids, batch.position_ids)))
        for depth, layer in enumerate(stack.layers, 1):
            hidden = self.run(partial(run_layer, layer), (seed, stack.decodes, depth), hidden, encoded)
        return stack.finish(hidden)

    def cached_step(self, banned_ids: Collection[int]) -> Seq2SeqStep:
        return Seq2SeqStep(self, banned_ids)

    def forward(self, batch: Batch, seed: int = 0) -> Logits:
        hidden = self.run_stack(self.decoder, batch, seed, self.run_stack(self.encoder, batch, seed))
        titles = batch.token_indices[batch.token_type_ids.take(batch.token_indices) == 1]
        hidden = self.before_output(ops.take(hidden, paddle.to_tensor(titles.searchsorted(batch.masked_positions))))
        return Logits(ops.linear(hidden, self.output_weight, self.output_bias, transposed=True), batch.labels)
