"""Groups of settings as command-line flags and YAML keys."""

import argparse
import difflib
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from types import UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo

from unimo_sum.errors import UserError
from unimo_sum.settings import names

RECIPES = resources.files("unimo_sum") / "configs"
OLD_SPELLINGS = {"warmup_proportion": "warmup_propotion"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def options(group: type) -> dict[str, FieldInfo]:
    return group.__pydantic_fields__  # type: ignore[attr-defined]


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def choices(option: FieldInfo) -> list[str]:
    kinds = alternatives(option.annotation)
    return [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]


def add_flag(section: Any, name: str, option: FieldInfo) -> None:
    """Values stay strings here: the settings convert and check them, whatever their origin."""
    kind = alternatives(option.annotation)[0]
    shape: dict[str, Any] = {"metavar": "|".join(choices(option)) or {int: "N", float: "X"}.get(kind, "TEXT")}
    if kind is bool:
        shape = {"nargs": "?", "const": True, "metavar": "true|false"}
    elif get_origin(kind) is tuple:
        shape |= {"nargs": "*", "action": "extend"}
    default = "" if option.default in (None, False, ()) else f" (default: {option.default})"
    shape["help"] = f"{option.description}{default}".replace("%", "%%")
    if option.is_required():
        section.add_argument(name, nargs="+", metavar="FILE", help=option.description)
        return
    section.add_argument(f"--{name}", **shape)
    for spelling in {name.replace("_", "-"), OLD_SPELLINGS.get(name, name)} - {name}:
        section.add_argument(f"--{spelling}", dest=name, **shape | {"help": argparse.SUPPRESS})


def parse(command: str, description: str, groups: Sequence[type], argv: Sequence[str]) -> dict[str, Any]:
    """The values that the user gave, flags over the --config file. A field with no default is positional."""
    parser = Parser(
        prog=f"unimo-sum {command}",
        usage=argparse.SUPPRESS,
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("--config", metavar="FILE", help=f"A YAML file of flags, or a recipe: {recipe_names()}.")
    for group in groups:
        section = parser.add_argument_group(group.__doc__)
        for name, option in options(group).items():
            add_flag(section, name, option)
    given = vars(parser.parse_args(argv))
    return (read_config(given.pop("config")) if "config" in given else {}) | given


def recipe_names() -> str:
    return ", ".join(sorted(Path(recipe.name).stem for recipe in RECIPES.iterdir()))


def read_config(name: str) -> dict[str, Any]:
    file = Path(name) if Path(name).is_file() else RECIPES / f"{name}.yaml"
    if not file.is_file():
        raise UserError(f"--config {name} is neither a file nor a recipe ({recipe_names()}).")
    try:
        content = yaml.safe_load(file.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UserError(f"{name} must hold lines of the form `flag: value`.")
    if content.pop("format_version", 1) != 1:
        raise UserError(f"{name} was written for a newer unimo-sum. Upgrade it.")
    current = {old: new for new, old in OLD_SPELLINGS.items()}
    keys = (str(key).lstrip("-").replace("-", "_").lower() for key in content)
    return {current.get(key, key): value for key, value in zip(keys, content.values(), strict=True)}


def check_known(given: dict[str, Any], groups: Sequence[type]) -> None:
    known = [name for group in groups for name in names(group)]
    for key in given.keys() - set(known):
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(key, known, n=1))
        raise UserError(f"The --config file sets {key}, which is not a flag.{hint}")
