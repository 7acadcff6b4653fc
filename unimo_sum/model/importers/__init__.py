"""A model's folder as this project's config and weights, whichever family of checkpoints it is from.

A family is a module of this package, named after the `model_type` in its config.json. It has:

- `DEFAULTS`: the values that its config.json may leave out, where they differ from `ModelConfig`'s;
- `ON_BAIDU`: those of its models that are fetched from Baidu's hub, by PaddleNLP's names for them;
- `convert_weights(weights, values)`: the tensors under the names and in the layout of PaddleNLP's UNIMOLMHeadModel,
  given those of the file and the values of config.json.
"""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, NamedTuple

from pydantic import ValidationError

from unimo_sum.errors import UserError
from unimo_sum.model.config import ModelConfig, read_json
from unimo_sum.model.weights import TIED_DECODER, WORD_EMBEDDINGS, Weights, read_arrays, weights_file
from unimo_sum.settings import pick

FAMILIES = [module.name for module in iter_modules(__path__)]
CONFIG_FILES = ("config.json", "model_config.json")  # the second is early PaddleNLP's
SIZES = ("vocab_size", "hidden_size", "intermediate_size", "max_position_embeddings")
LEAST = dict.fromkeys([*SIZES, "num_hidden_layers", "num_attention_heads"], 1) | {"type_vocab_size": 2}


class BaiduModel(NamedTuple):
    weights: str  # the two files' paths on the hub
    vocabulary: str
    config: dict[str, object]  # the hub has no config.json


def importer(model_type: str) -> ModuleType:
    return import_module(f"{__name__}.{model_type}")


def baidu_models() -> dict[str, BaiduModel]:
    return {name: model for family in FAMILIES for name, model in importer(family).ON_BAIDU.items()}


def config_file(folder: Path) -> Path:
    for name in CONFIG_FILES:
        if (folder / name).is_file():
            return folder / name
    saved = sorted(child.name for child in folder.glob("model_*") if child.is_dir())
    hint = f"Did you mean {folder / saved[-1]}?" if saved else "Give the folder of a checkpoint."
    raise UserError(f"{folder} holds no model: it has no config.json. {hint}")


def family_of(values: dict[str, Any]) -> str:
    """A config's model type. Older ones tell it only by a class's name, such as ErnieForMaskedLM."""
    named = re.search(r"(\w+?)(Model|For|LMHead)", str(values.get("architectures") or values.get("init_class")))
    model_type = str(values.get("model_type") or (named[1].lower() if named else "unimo"))
    positions = values.get("position_embedding_type", "absolute")
    if model_type not in FAMILIES or positions != "absolute":
        kind = model_type if positions == "absolute" else f"{model_type} with {positions} positions"
        raise UserError(
            f"Models of the family {kind} are not supported. These families are: {', '.join(FAMILIES)}.\n"
            "Give one such as google-bert/bert-base-chinese, ernie-3.0-base-zh or unimo-text-1.0-summary."
        )
    return model_type


def read_values(folder: Path) -> dict[str, Any]:
    """What the folder's config says, with its `model_type` and that family's defaults filled in."""
    values = read_json(config_file(folder))
    if isinstance(arguments := values.get("init_args"), list):  # early PaddleNLP kept the base model's here
        for nested in arguments:
            values = values | nested if isinstance(nested, dict) else values
    model_type = family_of(values)
    return importer(model_type).DEFAULTS | values | {"model_type": model_type}


def read_config(folder: Path) -> tuple[ModelConfig, str]:
    """The network's shape, and the name of its family."""
    file, values = config_file(folder), read_values(folder)
    try:
        config = pick(ModelConfig, values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{file}: {problem['loc'][0]} is {problem['input']!r}. {problem['msg']}.") from error
    for name, least in LEAST.items():
        if getattr(config, name) < least:
            raise UserError(f"{file}: {name} is {values[name]}, and must be at least {least}. Give another model.")
    if config.hidden_size % config.num_attention_heads:
        raise UserError(f"{file}: hidden_size is not a multiple of num_attention_heads. Copy the model again.")
    return config, values["model_type"]


def read_weights(folder: Path, model_type: str) -> Weights:
    """The folder's tensors, under the names of the network's parameters."""
    weights = importer(model_type).convert_weights(read_arrays(weights_file(folder)), read_values(folder))
    if TIED_DECODER in weights:  # a file may keep either one of two tied tensors
        weights.setdefault(WORD_EMBEDDINGS, weights.pop(TIED_DECODER))
    return weights
