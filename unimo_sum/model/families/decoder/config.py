"""The shape of a decoder, from the config.json of a Llama, a Qwen 2 or 3, or an ERNIE 4.5."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from unimo_sum.settings import pick

DEFAULTS: dict[str, dict[str, Any]] = {  # Transformers', for what a config.json leaves out
    "llama": {"max_position_embeddings": 2048},
    "qwen2": {"qkv_bias": True},
    "qwen3": {"head_dim": 128, "norms_heads": True},
    "ernie4_5": {
        "head_dim": 128,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "rope_theta": 500_000,
        "tie_word_embeddings": True,
        "interleaved": True,
    },
}


@dataclass(frozen=True)
class DecoderConfig:
    """A `Literal` lists what is implemented, so that anything else is refused by its name."""

    model_type: str
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt
    head_size: PositiveInt
    max_position_embeddings: PositiveInt = 32768
    hidden_act: Literal["silu", "swish"] = "silu"
    rms_norm_eps: PositiveFloat = 1e-6
    tie_word_embeddings: bool = False
    attention_dropout: float = 0.0
    dropout: float = 0.0
    qkv_bias: bool = False
    attention_bias: bool = False  # on the output too
    mlp_bias: bool = False
    norms_heads: bool = False  # each query and key, before it is rotated
    interleaved: bool = False  # rotation pairs a channel with the next, and not with the one half a head on
    use_sliding_window: Literal[False] = False
    partial_rotary_factor: Literal[1] = 1
    rope_theta: PositiveFloat = 10_000
    rope_type: Literal["default", "llama3"] = "default"
    factor: PositiveFloat = 1  # this and the next three are Llama 3's
    low_freq_factor: PositiveFloat = 1
    high_freq_factor: PositiveFloat = 4
    original_max_position_embeddings: PositiveInt = 8192

    tasks: ClassVar[tuple[str, ...]] = ()
    abstract_tasks: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "DecoderConfig":
        rope = values.get("rope_scaling") or values.get("rope_parameters") or {}
        values = DEFAULTS[values["model_type"]] | {**values, "rope_type": rope.get("type", "default"), **rope}
        heads = values["num_attention_heads"]
        values["head_size"] = values.get("head_dim") or values["hidden_size"] // heads
        values["num_key_value_heads"] = values.get("num_key_value_heads") or heads
        if values.get("use_bias"):  # ERNIE's one word for both
            values |= {"attention_bias": True, "mlp_bias": True}
        return pick(cls, values)

    def __post_init__(self) -> None:
        if self.num_attention_heads % self.num_key_value_heads or self.head_size % 2:
            raise ValueError("num_key_value_heads must divide num_attention_heads, and head_dim must be even")

    @property
    def description(self) -> str:
        return f"It is a `{self.model_type}` chat model with {self.depth} layers of width {self.hidden_size}."

    @property
    def depth(self) -> int:
        return self.num_hidden_layers

    @property
    def attention_scale(self) -> float:
        return self.head_size**-0.5

    def frequencies(self) -> np.ndarray:
        """[head_size / 2]: the angle by which each pair of channels turns from one position to the next."""
        frequencies = self.rope_theta ** -(np.arange(0, self.head_size, 2) / self.head_size)
        if self.rope_type == "llama3":  # pairs that turned too few times in the original context are slowed down
            turns = self.original_max_position_embeddings * frequencies / (2 * np.pi)
            frequencies *= np.interp(turns, [self.low_freq_factor, self.high_freq_factor], [1 / self.factor, 1])
        return frequencies

    def stored_name(self, name: str) -> str:
        """Transformers' name for a parameter of the network."""
        return name if name.startswith("lm_head") else f"model.{name}"
