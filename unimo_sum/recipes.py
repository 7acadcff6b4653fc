"""`--config`: a recipe that comes with the package, or the user's own YAML file of flags."""

import re
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from unimo_sum import migrations
from unimo_sum.errors import UserError

RECIPES = resources.files("unimo_sum") / "configs"
MOST_BYTES = 250_000
OLD_SPELLINGS = {"warmup_proportion": "warmup_propotion"}


def is_recipe(name: str) -> bool:
    return not Path(name).expanduser().is_file()


def recipe_names() -> str:
    return ", ".join(sorted(Path(recipe.name).stem for recipe in RECIPES.iterdir()))


def read_config(name: str) -> dict[str, Any]:
    file = RECIPES / f"{name}.yaml" if is_recipe(name) else Path(name).expanduser()
    if not file.is_file():
        raise UserError(f"--config {name} is neither a file nor a recipe ({recipe_names()}).")
    with file.open("rb") as stream:
        content = flat_yaml(stream.read(MOST_BYTES + 1), name)
    current = {old: new for new, old in OLD_SPELLINGS.items()}
    keys = (str(key).lstrip("-").replace("-", "_").lower() for key in content)
    flags = {current.get(key, key): value for key, value in zip(keys, content.values(), strict=True)}
    return migrations.config(flags, name)


def flat_yaml(text: bytes, name: str) -> dict[Any, Any]:
    """The file's `flag: value` lines. An error quotes none of them, nor the parser, as one may hold a key."""
    not_a_config = f"{name} is not a config file, which holds only lines of the form `flag: value` or `flag: [a, b]`."
    if len(text) > MOST_BYTES:
        raise UserError(f"{name} has over {MOST_BYTES:,} bytes, so it is not a config file. Check --config.")
    try:
        nested = first_nested_line(text)
        content = None if nested else yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # a value that is no date, or no `!!int`
        marks = (getattr(error, mark, None) for mark in ("context_mark", "problem_mark"))
        lines = " or ".join(dict.fromkeys(str(mark.line + 1) for mark in marks if mark))
        cure = f"Mend line {lines}" if lines else "Save it as UTF-8"
        raise UserError(f"{name} is not valid YAML. {cure}, and put quotes around a value that has signs.") from None
    if nested:
        raise UserError(f"{not_a_config} See line {nested}; a model's folder goes in --model_name_or_path.")
    if not isinstance(content, dict) or not all(re.fullmatch(r"[\w-]+", str(key)) for key in content):
        raise UserError(not_a_config)
    return content


def first_nested_line(text: bytes) -> int | None:
    """Where a value is more than a list of words. Nested lists or their aliases could take any time and memory."""
    depth = 0
    for event in yaml.parse(text):
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        if depth > 2 or (depth == 2 and isinstance(event, yaml.MappingStartEvent | yaml.AliasEvent)):
            return event.start_mark.line + 1  # type: ignore[union-attr]
    return None
