"""`--config`: a recipe that comes with the package, or the user's own YAML file of flags."""

from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from unimo_sum import migrations
from unimo_sum.errors import UserError

RECIPES = resources.files("unimo_sum") / "configs"
OLD_SPELLINGS = {"warmup_proportion": "warmup_propotion"}


def is_recipe(name: str) -> bool:
    return not Path(name).expanduser().is_file()


def recipe_names() -> str:
    return ", ".join(sorted(Path(recipe.name).stem for recipe in RECIPES.iterdir()))


def read_config(name: str) -> dict[str, Any]:
    file = RECIPES / f"{name}.yaml" if is_recipe(name) else Path(name).expanduser()
    if not file.is_file():
        raise UserError(f"--config {name} is neither a file nor a recipe ({recipe_names()}).")
    try:
        content = yaml.safe_load(file.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UserError(f"{name} must hold lines of the form `flag: value`.")
    current = {old: new for new, old in OLD_SPELLINGS.items()}
    keys = (str(key).lstrip("-").replace("-", "_").lower() for key in content)
    flags = {current.get(key, key): value for key, value in zip(keys, content.values(), strict=True)}
    return migrations.config(flags, name)
