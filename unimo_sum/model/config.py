"""The shape of a network, under the keys of PaddleNLP's UNIMOConfig."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt
from pydantic.dataclasses import dataclass

from unimo_sum.errors import UserError
from unimo_sum.settings import Objective
from unimo_sum.text.tokenizer import Tokenizer

CONFIG_FILES = ("config.json", "model_config.json", "bert_config.json")  # then early PaddleNLP's, and Google's
BLOCK = 32  # tokens whose best stands for them all in the first pass of a step's top-k


@dataclass(frozen=True)
class ModelConfig:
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
    def has_slots(self) -> bool:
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


def read_json(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except ValueError as error:
        raise UserError(f"{file} is damaged ({error}). Copy or download the model again.") from error
    if not isinstance(content, dict):
        raise UserError(f"{file} does not hold a JSON object. Copy or download the model again.")
    return content


def write_json(file: Path, content: dict[str, Any]) -> None:
    file.write_text(json.dumps(content, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def config_file(folder: Path) -> Path:
    for name in CONFIG_FILES:
        if (folder / name).is_file():
            return folder / name
    saved = sorted(child.name for child in folder.glob("model_*") if child.is_dir())
    hint = f"Did you mean {folder / saved[-1]}?" if saved else "Give the folder of a checkpoint."
    raise UserError(f"{folder} holds no model: it has no config.json. {hint}")


def read_values(folder: Path) -> dict[str, Any]:
    """What the folder's config says. Older ones tell their `model_type` only by a class's name, or their own."""
    file = config_file(folder)
    values = read_json(file)
    if isinstance(arguments := values.get("init_args"), list):  # early PaddleNLP kept the base model's here
        for nested in arguments:
            values = values | nested if isinstance(nested, dict) else values
    named = re.search(r"(\w+?)(Model|For|LMHead)", str(values.get("architectures") or values.get("init_class")))
    unnamed = "unimo" if file.name == "model_config.json" else "bert"  # Google's config, which users also rename
    model_type = str(values.get("model_type") or (named[1].lower() if named else unnamed))
    if (positions := values.get("position_embedding_type", "absolute")) != "absolute":
        model_type += f" with {positions} positions"
    return values | {"model_type": model_type}


def write_config(folder: Path, config: ModelConfig, tokenizer: Tokenizer) -> None:
    for_paddlenlp = {
        "architectures": ["UNIMOLMHeadModel"],
        "model_type": "unimo",
        "unk_token_id": tokenizer.unk_token_id,
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": tokenizer.cls_token_id,
        "eos_token_id": tokenizer.target_marks(config.objective)[1],
        "mask_token_id": tokenizer.mask_token_id,
    }
    write_json(folder / "config.json", asdict(config) | for_paddlenlp)
