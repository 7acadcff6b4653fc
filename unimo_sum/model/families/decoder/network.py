"""Llama's network: pre-norm layers of grouped-query attention with rotary positions, and a gated feed-forward."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import paddle
from paddle import Tensor, nn

from unimo_sum.batching.batch import Batch
from unimo_sum.model import ops
from unimo_sum.model.attention import Attention, batch_attention
from unimo_sum.model.families.decoder.config import DecoderConfig
from unimo_sum.model.families.decoder.step import DecoderStep
from unimo_sum.model.network import Logits, Network


class Rotation(NamedTuple):
    """The turn that each token's position gives to the pairs of a head's channels."""

    cos: Tensor  # [tokens, 1, head_size]
    sin: Tensor
    quarter_turn: Tensor  # [head_size, head_size]

    def __call__(self, heads: Tensor) -> Tensor:
        return ops.rotate(heads, *self)

    def at(self, rows: Tensor) -> "Rotation":
        return Rotation(paddle.gather(self.cos, rows), paddle.gather(self.sin, rows), self.quarter_turn)


class SelfAttention(nn.Layer):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        size, self.head_size = config.hidden_size, config.head_size
        wide, narrow = config.num_attention_heads * self.head_size, config.num_key_value_heads * self.head_size
        bias = config.qkv_bias or config.attention_bias
        self.q_proj = ops.Linear(size, wide, bias, transposed=True)
        self.k_proj = ops.Linear(size, narrow, bias, transposed=True)
        self.v_proj = ops.Linear(size, narrow, bias, transposed=True)
        self.o_proj = ops.Linear(wide, size, config.attention_bias, transposed=True)
        self.q_norm = ops.RMSNorm(self.head_size, config.rms_norm_eps) if config.norms_heads else nn.Identity()
        self.k_norm = ops.RMSNorm(self.head_size, config.rms_norm_eps) if config.norms_heads else nn.Identity()

    def rotated(self, x: Tensor, norm: nn.Layer, rotation: Rotation) -> Tensor:
        width = x.shape[1]
        heads = norm(x.reshape([-1, self.head_size])).reshape([-1, width // self.head_size, self.head_size])
        return rotation(heads).reshape([-1, width]).astype(x.dtype)

    def forward(self, x: Tensor, rotation: Rotation, attention: Attention, wanted: Tensor | None) -> Tensor:
        keys, values = self.rotated(self.k_proj(x), self.k_norm, rotation), self.v_proj(x)
        if wanted is not None:
            x, rotation = ops.take(x, wanted), rotation.at(wanted)
        return self.o_proj(attention(self.rotated(self.q_proj(x), self.q_norm, rotation), keys, values))


class FeedForward(nn.Layer):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        size, wide = config.hidden_size, config.intermediate_size
        self.gate_proj = ops.Linear(size, wide, config.mlp_bias, transposed=True)
        self.up_proj = ops.Linear(size, wide, config.mlp_bias, transposed=True)
        self.down_proj = ops.Linear(wide, size, config.mlp_bias, transposed=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.down_proj(ops.swiglu(self.gate_proj(x), self.up_proj(x)))


class DecoderLayer(nn.Layer):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.input_layernorm = ops.RMSNorm(config.hidden_size, config.rms_norm_eps)
        self.self_attn = SelfAttention(config)
        self.post_attention_layernorm = ops.RMSNorm(config.hidden_size, config.rms_norm_eps)
        self.mlp, self.dropout = FeedForward(config), config.dropout

    def forward(self, hidden: Tensor, rotation: Rotation, attention: Attention, wanted: Tensor | None = None) -> Tensor:
        """The next states of all tokens, or of the `wanted` rows alone."""
        dropout = ops.dropout_rate(self, self.dropout)
        mixed = self.self_attn(self.input_layernorm(hidden), rotation, attention, wanted)
        hidden = ops.residual(hidden if wanted is None else ops.take(hidden, wanted), mixed, dropout)
        return ops.residual(hidden, self.mlp(self.post_attention_layernorm(hidden)), dropout)


class Decoder(Network):
    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config = config
        self.embed_tokens = ops.Embedding(config.vocab_size, config.hidden_size)
        self.layers = nn.LayerList(DecoderLayer(config) for _ in range(config.num_hidden_layers))
        self.norm = ops.RMSNorm(config.hidden_size, config.rms_norm_eps)
        self.lm_head = None if config.tie_word_embeddings else ops.Embedding(config.vocab_size, config.hidden_size)

        channels = np.arange(config.head_size)
        first, second = channels.reshape(-1, 2).T if config.interleaved else channels.reshape(2, -1)
        frequencies, quarter_turn = np.zeros(config.head_size), np.zeros((config.head_size, config.head_size))
        frequencies[first] = frequencies[second] = config.frequencies()
        quarter_turn[first, second], quarter_turn[second, first] = 1, -1
        self.frequencies = paddle.to_tensor(frequencies, "float32")
        self.quarter_turn = paddle.to_tensor(quarter_turn, "float32")

    @property
    def embeddings(self) -> list[nn.Layer]:
        return [self.embed_tokens]

    @property
    def output_weight(self) -> Tensor:
        return (self.lm_head or self.embed_tokens).weight

    def embed(self, ids: Tensor) -> Tensor:
        return self.embed_tokens(ids)

    def rotation(self, positions: Tensor) -> Rotation:
        angles = positions.astype("float32").reshape([-1, 1, 1]) * self.frequencies
        return Rotation(paddle.cos(angles), paddle.sin(angles), self.quarter_turn)

    def final_norm(self, hidden: Tensor) -> Tensor:
        return self.norm(hidden)

    def cached_step(self, banned_ids: Collection[int]) -> DecoderStep:
        return DecoderStep(self, banned_ids)

    def forward(self, batch: Batch, seed: int = 0) -> Logits:
        # The template and the instruction that open every example are computed once.
        distinct, copies = np.unique(batch.first_occurrences(), return_inverse=True)
        tokens, dropout = batch.token_indices[distinct], ops.dropout_rate(self, self.config.attention_dropout)
        hidden = self.embed(paddle.to_tensor(batch.input_ids.take(tokens)))  # [tokens, hidden]
        rotation, rows = self.rotation(paddle.to_tensor(batch.position_ids.take(tokens))), paddle.to_tensor(copies)

        def attention_of(asking: np.ndarray) -> Attention:
            attend = batch_attention(batch, asking, batch.token_indices, self.config, dropout)
            return lambda queries, keys, values: attend(queries, ops.take(keys, rows), ops.take(values, rows))

        *lower, last = self.layers
        attention = attention_of(tokens)
        for depth, layer in enumerate(lower):
            hidden = self.run(layer, (seed, depth), hidden, rotation=rotation, attention=attention)
        # The last layer runs only where a label is predicted.
        attention = attention_of(batch.masked_positions)
        wanted = paddle.to_tensor(tokens.searchsorted(batch.masked_positions))
        hidden = self.run(last, (seed, len(lower)), hidden, rotation=rotation, attention=attention, wanted=wanted)
        return Logits(ops.linear(self.final_norm(hidden), self.output_weight, None, transposed=True), batch.labels)
