"""Groups of settings as command-line flags and YAML keys."""

import argparse
import difflib
from collections import ChainMap
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from unimo_sum.errors import UserError
from unimo_sum.recipes import OLD_SPELLINGS, read_config, recipe_names
from unimo_sum.settings import names, options


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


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
        shape |= {"nargs": "+"} if option.default is None else {"nargs": "*", "action": "extend"}
    default = "" if option.default in (None, False, ()) else f" (default: {option.default})"
    shape["help"] = f"{option.description}{default}".replace("%", "%%")
    if option.is_required():
        section.add_argument(name, nargs="+", metavar="FILE", help=option.description)
        return
    section.add_argument(f"--{name}", **shape)
    for spelling in {name.replace("_", "-"), OLD_SPELLINGS.get(name, name)} - {name}:
        section.add_argument(f"--{spelling}", dest=name, **shape | {"help": argparse.SUPPRESS})


def parse(command: str, description: str, groups: Sequence[type], argv: Sequence[str]) -> ChainMap[str, Any]:
    """The flags that were given, and behind them the values of --config. A field with no default is positional."""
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
    return ChainMap(given, read_config(given["config"]) if "config" in given else {})


def check_known(given: Mapping[str, Any], groups: Sequence[type]) -> None:
    known = [name for group in groups for name in names(group)]
    for key in given.keys() - {"config", *known}:
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(key, known, n=1))
        raise UserError(f"The --config file sets {key}, which is not a flag.{hint}")
