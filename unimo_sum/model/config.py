"""A model's config.json, before its family is known."""

import re
from pathlib import Path
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json

CONFIG_FILES = ("config.json", "model_config.json", "bert_config.json")  # then early PaddleNLP's, and Google's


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
