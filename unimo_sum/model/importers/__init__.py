"""A model's folder as this project's config and weights, whichever family of checkpoints it is from.

A family is a module of this package, named after the `model_type` in its config.json. Its `convert_weights` returns
the tensors under the names and in the layout of PaddleNLP's UNIMOLMHeadModel.
"""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from pydantic import ValidationError

from unimo_sum.errors import UserError
from unimo_sum.model.config import ModelConfig, read_json
from unimo_sum.model.weights import Weights, read_arrays, weights_file
from unimo_sum.settings import pick

FAMILIES = [module.name for module in iter_modules(__path__)]


def read_config(folder: Path) -> tuple[ModelConfig, str]:
    """The network's shape, and the name of its family."""
    file = next((file for file in (folder / "config.json", folder / "model_config.json") if file.is_file()), None)
    if file is None:
        saved = sorted(child.name for child in folder.glob("model_*") if child.is_dir())
        hint = f"Did you mean {folder / saved[-1]}?" if saved else "Give the folder of a checkpoint."
        raise UserError(f"{folder} holds no model: it has no config.json. {hint}")
    values = read_json(file)
    for nested in values.get("init_args", []):  # early PaddleNLP kept the base model's arguments here
        values = values | nested if isinstance(nested, dict) else values
    model_type = values.get("model_type") or ("bert" if "Bert" in str(values.get("architectures")) else "unimo")
    if model_type not in FAMILIES or values.get("position_embedding_type", "absolute") != "absolute":
        raise UserError(f"{folder} holds a model of type {model_type}. Give a UNIMO model or a plain BERT.")
    try:
        return pick(ModelConfig, values), model_type
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"{file}: {problem['loc'][0]} is {problem['input']!r}. {problem['msg']}.") from error


def read_weights(folder: Path, model_type: str) -> Weights:
    """The folder's tensors, under the names of the network's parameters."""
    return import_module(f"{__name__}.{model_type}").convert_weights(read_arrays(weights_file(folder)))
