"""UNIMO's network. Its parameters are those of PaddleNLP's UNIMOLMHeadModel."""

from collections.abc import Collection, Iterator, Sequence

import paddle
from paddle import Tensor, nn

from unimo_sum.batching.batch import Batch
from unimo_sum.model import ops
from unimo_sum.model.attention import Attention, batch_attention
from unimo_sum.model.families.unimo.config import UnimoConfig
from unimo_sum.model.families.unimo.copy_head import CopyHead, Copying
from unimo_sum.model.families.unimo.step import UnimoStep
from unimo_sum.model.network import Logits, Network, Prediction
from unimo_sum.settings import OptimizerSettings

WINDOW_STEPS = (1, 2, 4, 8, 16, 32)


def group(**members: nn.Layer) -> nn.Layer:
    """A level of the parameters' names that computes nothing."""
    layer = nn.Layer()
    for name, member in members.items():
        layer.add_sublayer(name, member)
    return layer


class EncoderLayer(nn.Layer):
    def __init__(self, config: UnimoConfig) -> None:
        super().__init__()
        size, self.config = config.hidden_size, config
        self.self_attn = group(**{f"{role}_proj": ops.Linear(size, size) for role in ("q", "k", "v", "out")})
        self.linear1 = ops.Linear(size, config.intermediate_size)
        self.linear2 = ops.Linear(config.intermediate_size, size)
        self.norm1, self.norm2 = ops.LayerNorm(size), ops.LayerNorm(size)
        self.activation = ops.ACTIVATIONS[config.hidden_act]

    def before(self, norm: nn.Layer, hidden: Tensor) -> Tensor:
        return norm(hidden) if self.config.normalize_before else hidden

    def after(self, norm: nn.Layer, hidden: Tensor, update: Tensor) -> Tensor:
        hidden = ops.residual(hidden, update, ops.dropout_rate(self, self.config.hidden_dropout_prob))
        return hidden if self.config.normalize_before else norm(hidden)

    def keys_and_values(self, hidden: Tensor) -> list[Tensor]:
        hidden = self.before(self.norm1, hidden)
        return [self.self_attn.k_proj(hidden), self.self_attn.v_proj(hidden)]

    def update(self, hidden: Tensor, keys: Tensor, values: Tensor, attention: Attention) -> Tensor:
        mixed = attention(self.self_attn.q_proj(self.before(self.norm1, hidden)), keys, values)
        hidden = self.after(self.norm1, hidden, self.self_attn.out_proj(mixed))
        widened = self.activation(self.linear1(self.before(self.norm2, hidden)))
        return self.after(self.norm2, hidden, self.linear2(widened))

    def forward(self, hidden: Tensor, attention: Attention, wanted: Tensor | None = None) -> Tensor:
        keys, values = self.keys_and_values(hidden)
        return self.update(hidden if wanted is None else ops.take(hidden, wanted), keys, values, attention)


class LanguageHead(nn.Layer):
    def __init__(self, config: UnimoConfig) -> None:
        super().__init__()
        self.transform = ops.Linear(config.hidden_size, config.hidden_size)
        self.layer_norm = ops.LayerNorm(config.hidden_size)
        self.decoder_bias = ops.parameter(self, config.vocab_size)
        self.activation = ops.ACTIVATIONS[config.hidden_act]

    def forward(self, hidden: Tensor) -> Tensor:
        return self.layer_norm(self.activation(self.transform(hidden)))


class WindowEmbedding(nn.Layer):
    """The sum of a row for each of `WINDOW_STEPS` that a window's number reaches.

    So the first window adds nothing, and one later than any that training saw is like the latest that it did see.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = ops.parameter(self, len(WINDOW_STEPS), size)

    def forward(self, numbers: Tensor) -> Tensor:
        reached = numbers.unsqueeze(-1) >= paddle.to_tensor(WINDOW_STEPS, "int64")
        return paddle.matmul(reached.astype("float32"), self.weight).astype("float32")


class Unimo(Network):
    def __init__(self, config: UnimoConfig) -> None:
        super().__init__()
        size, self.config = config.hidden_size, config
        self.unimo = group(
            embeddings=group(
                word_embeddings=ops.Embedding(config.vocab_size, size),
                position_embeddings=ops.Embedding(config.max_position_embeddings, size),
                token_type_embeddings=ops.Embedding(config.type_vocab_size, size),
            ),
            encoder_norm=ops.LayerNorm(size),
            encoder=group(layers=nn.LayerList(EncoderLayer(config) for _ in range(config.num_hidden_layers))),
        )
        self.lm_head = LanguageHead(config)
        self.copy_head = CopyHead(size) if config.copy_head else None
        self.window_embedding = WindowEmbedding(size) if config.window_embedding else None

    @property
    def layers(self) -> Sequence[EncoderLayer]:
        return list(self.unimo.encoder.layers)

    @property
    def embeddings(self) -> Sequence[nn.Layer]:
        return [self.unimo.embeddings, self.unimo.encoder_norm]

    @property
    def word_embeddings(self) -> Tensor:
        return self.unimo.embeddings.word_embeddings.weight

    def embed(self, ids: Tensor, positions: Tensor, types: Tensor) -> Tensor:
        """`positions` are [tokens], or [2, tokens] with the windows' numbers."""
        tables, has_windows = self.unimo.embeddings, len(positions.shape) == 2
        summed = tables.word_embeddings(ids) + tables.position_embeddings(positions[0] if has_windows else positions)
        if has_windows and self.window_embedding is not None:
            summed = summed + self.window_embedding(positions[1])
        hidden = self.unimo.encoder_norm(summed + tables.token_type_embeddings(types))
        return ops.dropout(hidden, ops.dropout_rate(self, self.config.hidden_dropout_prob))

    def rate_ratios(self, settings: OptimizerSettings) -> Iterator[tuple[nn.Layer, float]]:
        yield from super().rate_ratios(settings)
        if self.copy_head is not None:
            yield self.copy_head, settings.copy_head_lr_ratio

    def cached_step(self, banned_ids: Collection[int]) -> UnimoStep:
        return UnimoStep(self, banned_ids)

    def forward(self, batch: Batch, seed: int = 0) -> Prediction:
        tokens, dropout = batch.token_indices, ops.dropout_rate(self, self.config.attention_probs_dropout_prob)
        inputs = (batch.input_ids, batch.position_ids, batch.token_type_ids)
        real = (ids.reshape(*ids.shape[:-2], -1).take(tokens, axis=-1) for ids in inputs)
        ops.seed_dropout(seed, 0)
        hidden = self.embed(*map(paddle.to_tensor, real))  # [real tokens, hidden]

        *lower, last = self.layers
        attention = batch_attention(batch, tokens, tokens, self.config, dropout)
        for depth, layer in enumerate(lower, 1):
            hidden = self.run(layer, (seed, depth), hidden, attention=attention)
        # The last layer runs only where a label is predicted. The copy head reads the source from that layer's input.
        attention = batch_attention(batch, batch.masked_positions, tokens, self.config, dropout)
        wanted = paddle.to_tensor(tokens.searchsorted(batch.masked_positions))
        final = self.run(last, (seed, len(self.layers)), hidden, attention=attention, wanted=wanted)  # [labels, hidden]

        logits = ops.linear(self.lm_head(final), self.word_embeddings, self.lm_head.decoder_bias, transposed=True)
        if self.copy_head is None:
            return Logits(logits, batch.labels)
        return Copying(logits, self.copy_head.over_batch(final, hidden, batch), batch, self.config.copies_by_bias)
