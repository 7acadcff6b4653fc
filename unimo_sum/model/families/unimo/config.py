"""A UNIMO's shape, under the keys of PaddleNLP's UNIMOConfig, and what a run changes in it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt
from pydantic.dataclasses import dataclass

from unimo_sum.errors import UserError
from unimo_sum.json_files import write_json
from unimo_sum.model.folder import Samples, abstract_tasks
from unimo_sum.settings import NetworkSettings, Objective
from unimo_sum.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class UnimoConfig:
    """The defaults are unimo-text-1.0's."""

    vocab_size: PositiveInt = 18000
    hidden_size: PositiveInt = 768
    num_hidden_layers: PositiveInt = 12
    num_attention_heads: PositiveInt = 12
    intermediate_size: PositiveInt = 3072
    hidden_act: Literal["relu", "gelu"] = "relu"
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1
    normalize_before: bool = False
    max_position_embeddings: PositiveInt = 513
    type_vocab_size: Annotated[int, Field(ge=2)] = 4
    objective: Objective = "next_token"
    copy_head: bool = False
    copy_mode: Literal["mixture", "bias"] = "mixture"
    tasks: tuple[str, ...] = ()  # the kinds of summary that it writes; the marker of the Nth is <extra_id_N>
    abstract_tasks: tuple[str, ...] = ()  # those of several sentences; "" is the one kind of a model without tasks
    window_embedding: bool = False  # positions have a second axis, the window's number

    model_type: ClassVar[str] = "unimo"

    def __post_init__(self) -> None:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("hidden_size is not a multiple of num_attention_heads")

    @property
    def description(self) -> str:
        return (
            f"It is a UNIMO with {self.num_hidden_layers} layers of width {self.hidden_size}, "
            f"and {self.vocab_size:,} tokens.\n"
            f"Its objective is `{self.objective}`, and it has {'a' if self.copy_head else 'no'} copy head."
        )

    @property
    def has_mask_slots(self) -> bool:
        return self.objective == "mask_slot"

    @property
    def copies_by_bias(self) -> bool:
        return self.copy_head and self.copy_mode == "bias"

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads

    @property
    def num_key_value_heads(self) -> int:
        return self.num_attention_heads

    @property
    def attention_scale(self) -> float:
        return self.head_size**-0.5


def write_config(folder: Path, config: UnimoConfig, tokenizer: Tokenizer) -> None:
    for_paddlenlp = {
        "architectures": ["UNIMOLMHeadModel"],
        "model_type": "unimo",
        "unk_token_id": tokenizer.unk_token_id,
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": tokenizer.cls_token_id,
        "eos_token_id": tokenizer.target_marks(config.objective).end,
        "mask_token_id": tokenizer.mask_token_id,
    }
    write_json(folder / "config.json", asdict(config) | for_paddlenlp)


def with_tasks(config: UnimoConfig, tasks: Sequence[str], samples: Samples) -> UnimoConfig:
    """The config with what the run teaches. The tasks that it has keep their markers."""
    if config.tasks and not tasks:
        raise UserError(f"This model was trained with --tasks {' '.join(config.tasks)}. Give --tasks to train it on.")
    abstracts = [task for task in config.abstract_tasks if task not in samples and (task or not tasks)]
    abstracts += abstract_tasks(samples)
    return replace(config, tasks=tuple(dict.fromkeys([*config.tasks, *tasks])), abstract_tasks=tuple(abstracts))


def changed_config(config: UnimoConfig, settings: NetworkSettings) -> UnimoConfig:
    """The config with the layers, the dropout, the objective and the copy head that a run asks for."""
    layers = settings.num_layers or config.num_hidden_layers
    if layers > config.num_hidden_layers:
        raise UserError(f"--num_layers {layers} is more than the model's {config.num_hidden_layers}. Lower it.")
    if settings.freeze_layers > layers:
        raise UserError(f"--freeze_layers {settings.freeze_layers} is more than the model's {layers}. Lower it.")
    config = replace(config, num_hidden_layers=layers, objective=settings.objective or config.objective)
    if settings.dropout is not None:
        config = replace(config, hidden_dropout_prob=settings.dropout, attention_probs_dropout_prob=settings.dropout)
    if settings.copy_head and not config.copy_head:
        config = replace(config, copy_head=True, copy_mode="bias" if config.has_mask_slots else "mixture")
    return config
