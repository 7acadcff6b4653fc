"""The shape of an encoder-decoder, from the config.json of a BART, a Pegasus, a T5 or an mT5."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from unimo_sum.settings import pick

T5_POSITIONS = 4096  # its positions are relative and have no end, but memory grows with their square
T5_NAMES = [
    (r"^(\w+)\.layer_norm", r"\1.final_layer_norm"),
    (r"relative_bias", "block.0.layer.0.SelfAttention.relative_attention_bias"),
    (r"^(encoder\.layers\.\d+)\.(?=f|gate)", r"\1.layer.1."),
    (r"^(decoder\.layers\.\d+)\.(?=f|gate)", r"\1.layer.2."),
    (r"(?<=\d\.)final_layer_norm", "layer_norm"),
    (r"self_attn_", "layer.0."),
    (r"encoder_attn_", "layer.1."),
    (r"self_attn\.(.)[a-z]*_proj", r"layer.0.SelfAttention.\1"),
    (r"encoder_attn\.(.)[a-z]*_proj", r"layer.1.EncDecAttention.\1"),
    (r"\.layers\.", ".block."),
    (r"gated", "DenseReluDense.wi_1"),
    (r"fc2", "DenseReluDense.wo"),
]


@dataclass(frozen=True)
class Seq2SeqConfig:
    """Under BART's keys. A `Literal` lists what is implemented, so that anything else is refused by its name."""

    model_type: str
    vocab_size: PositiveInt
    d_model: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    encoder_ffn_dim: PositiveInt
    decoder_ffn_dim: PositiveInt
    num_attention_heads: PositiveInt
    head_size: PositiveInt
    max_position_embeddings: PositiveInt = 1024
    activation_function: Literal["relu", "gelu", "gelu_new", "silu", "swish"] = "gelu"
    gated: bool = False
    scale_embedding: bool = False
    scale_decoder_outputs: bool = False
    tie_word_embeddings: bool = True
    dropout: float = 0.1
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0
    layer_norm_epsilon: PositiveFloat = 1e-6  # this and the next two are T5's
    relative_attention_num_buckets: PositiveInt = 32
    relative_attention_max_distance: PositiveInt = 128

    tasks: ClassVar[tuple[str, ...]] = ()
    abstract_tasks: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Seq2SeqConfig":
        if values["model_type"] in ("t5", "mt5"):
            return pick(cls, {**values, **t5_values(values)})
        heads = values["encoder_attention_heads"]
        if values["decoder_attention_heads"] != heads:
            raise ValueError("decoder_attention_heads that differ from encoder_attention_heads are not implemented")
        return pick(cls, {**values, "num_attention_heads": heads, "head_size": values["d_model"] // heads})

    @property
    def is_t5(self) -> bool:
        """T5 has RMS norms, no biases, and relative positions in its attention scores."""
        return self.model_type in ("t5", "mt5")

    @property
    def normalize_before(self) -> bool:
        return self.model_type != "bart"

    @property
    def hidden_size(self) -> int:
        return self.d_model

    @property
    def num_hidden_layers(self) -> int:
        """Those of the decoder, which a cache holds."""
        return self.decoder_layers

    @property
    def description(self) -> str:
        layers = f"{self.encoder_layers} + {self.decoder_layers} layers"
        return f"It is a `{self.model_type}` encoder-decoder with {layers} of width {self.d_model}."

    @property
    def depth(self) -> int:
        return self.encoder_layers + self.decoder_layers

    @property
    def num_key_value_heads(self) -> int:
        return self.num_attention_heads

    @property
    def attention_scale(self) -> float:
        return 1.0 if self.is_t5 else self.head_size**-0.5

    def buckets(self, distances: np.ndarray, bidirectional: bool) -> np.ndarray:
        """T5's row of bias for each key's position less its query's: one for each near key, and fewer further off."""
        count = self.relative_attention_num_buckets // 2 if bidirectional else self.relative_attention_num_buckets
        away, exact = np.abs(distances) if bidirectional else np.maximum(-distances, 0), count // 2
        # In float32 as in Transformers, since some distances lie right on a bucket's edge.
        reach = np.log(np.maximum(away, exact).astype(np.float32) / exact)
        reach /= np.float32(np.log(self.relative_attention_max_distance / exact))
        far = np.minimum(exact + (reach * (count - exact)).astype(np.int64), count - 1)
        return np.where(away < exact, away, far) + count * (bidirectional & (distances > 0))

    def stored_name(self, name: str) -> str:
        """Transformers' name for a parameter of the network."""
        if not self.is_t5:
            return name if name.startswith(("lm_head", "final_logits_bias")) else f"model.{name}"
        for pattern, replacement in T5_NAMES:
            name = re.sub(pattern, replacement, name)
        return name.replace("fc1", "DenseReluDense.wi_0" if self.gated else "DenseReluDense.wi")


def t5_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """What a T5's config.json says, under BART's keys."""
    is_mt5, dropout = values["model_type"] == "mt5", values.get("dropout_rate", 0.1)
    feed_forward = values.get("feed_forward_proj", "gated-gelu" if is_mt5 else "relu")
    # Before Transformers 5, the first T5s were told from later ones by their tied tables alone.
    scales = values.get("scale_decoder_outputs", values.get("tie_word_embeddings", True))
    return {
        "encoder_layers": values["num_layers"],
        "decoder_layers": values.get("num_decoder_layers") or values["num_layers"],
        "encoder_ffn_dim": values["d_ff"],
        "decoder_ffn_dim": values["d_ff"],
        "num_attention_heads": values["num_heads"],
        "head_size": values["d_kv"],
        "max_position_embeddings": T5_POSITIONS,
        "activation_function": "gelu_new" if feed_forward == "gated-gelu" else feed_forward.removeprefix("gated-"),
        "gated": feed_forward.startswith("gated-"),
        "scale_decoder_outputs": scales and not is_mt5,
        **dict.fromkeys(["dropout", "attention_dropout", "activation_dropout"], dropout),
    }
