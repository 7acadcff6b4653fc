"""Groups of settings as command-line flags and YAML keys."""

import argparse
import difflib
import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from unimo_sum.errors import UserError
from unimo_sum.recipes import OLD_SPELLINGS, read_config, recipe_names
from unimo_sum.settings import DecodingSettings, LengthSettings, names, options

# What `--help` shows of each command: the flags that a newcomer needs. `--help-all` has the rest.
MAIN_FLAGS = {
    "train": """model_name_or_path train_file eval_file source_field target_field encoding teacher endpoint instruction
        do_train do_eval save_dir resume overwrite epochs max_minutes batch_size learning_rate lora_rank max_seq_len
        device""",
    "predict": """model_name_or_path endpoint predict_file text output_path overwrite resume source_field encoding sheet
        instruction max_chars num_sentences num_candidates prefix keywords prefix_field keywords_field banned_words
        batch_size device""",
    "summarize": """model_name_or_path endpoint output_path overwrite encoding instruction max_chars num_sentences
        device""",
    "evaluate": """predictions references baseline json html overwrite metric_unit use_stemmer source_field target_field
        encoding sheet""",
    "inspect": "model_name_or_path source_field target_field encoding sheet max_seq_len max_target_len",
    "tune": "model_name_or_path eval_file max_eval_samples source_field target_field encoding max_chars device",
    "export": "model_name_or_path output_dir quantize eval_file overwrite",
    "serve": """model_name_or_path endpoint host port api_key allowed_hosts limit_queue instruction max_chars
        banned_words batch_size device threads""",
}
SECRET = re.compile(r"(--[\w-]*(?:key|token|password|secret)[= ])\S+", re.I)
POSITIONAL = {"files", "paths"}
LEFT_TO_THE_MODEL = set(names(LengthSettings, DecodingSettings)) - {"seed"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = SECRET.sub(r"\1***", message)
        raise UserError(f"{message}. See `{self.prog} --help-all`.")


def alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def choices(option: FieldInfo) -> list[str]:
    kinds = alternatives(option.annotation)
    return [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]


def default_of(name: str, option: FieldInfo) -> str:
    """The default as a user is told it: empty if the flag is off or unset."""
    if option.is_required() or option.default in (None, False, (), ""):
        return ""
    if name in LEFT_TO_THE_MODEL:
        return "the model's"
    return "true" if option.default is True else str(option.default)


def add_flag(section: Any, name: str, option: FieldInfo, shown: bool) -> None:
    """Values stay strings here: the settings convert and check them, whatever their origin."""
    kind = alternatives(option.annotation)[0]
    shape: dict[str, Any] = {"metavar": "|".join(choices(option)) or {int: "N", float: "X"}.get(kind, "TEXT")}
    if kind is bool:
        shape = {"nargs": "?", "const": True, "metavar": "true|false"}
    elif get_origin(kind) is tuple:
        shape |= {"nargs": "+"} if option.default is None else {"nargs": "*", "action": "extend"}
    default = default_of(name, option)
    text = f"{option.description} (default: {default})" if default else str(option.description)
    shape["help"] = text.replace("%", "%%") if shown else argparse.SUPPRESS
    if name in POSITIONAL:
        section.add_argument(name, nargs="+" if option.is_required() else "*", metavar="FILE", help=option.description)
        return
    section.add_argument(f"--{name}", **shape)
    for spelling in {name.replace("_", "-"), OLD_SPELLINGS.get(name, name)} - {name}:
        section.add_argument(f"--{spelling}", dest=name, **shape | {"help": argparse.SUPPRESS})


def parse(command: str, description: str, groups: Sequence[type], argv: Sequence[str]) -> ChainMap[str, Any]:
    """The flags that were given, and behind them the values of --config."""
    shows_all = not {"--help-all", "--help_all"}.isdisjoint(argv)
    parser = Parser(
        prog=f"unimo-sum {command}",
        usage=argparse.SUPPRESS,
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("--help-all", action="help", help="show every flag")
    parser.add_argument("--help_all", action="help", help=argparse.SUPPRESS)
    parser.add_argument("--config", metavar="FILE", help=f"A YAML file of flags, or a recipe: {recipe_names()}.")
    for group in groups:
        section = parser.add_argument_group(group.__doc__)
        for name, option in options(group).items():
            add_flag(section, name, option, shows_all or name in MAIN_FLAGS[command].split())
    given = vars(parser.parse_args(argv))
    return ChainMap(given, read_config(given["config"]) if "config" in given else {})


def check_known(given: Mapping[str, Any], groups: Sequence[type]) -> None:
    known = names(*groups)
    for key in given.keys() - {"config", *known}:
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(key, known, n=1))
        raise UserError(f"The --config file sets {key}, which is not a flag.{hint}")
