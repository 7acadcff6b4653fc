"""The commands. Each is a module with a docstring, its groups of `SETTINGS`, and `run(given)`."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from pydantic import ValidationError

from unimo_sum import __version__
from unimo_sum.cli import flags
from unimo_sum.errors import UserError, missing_extra
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import NO_ROOM
from unimo_sum.runtime.log import log_to_stderr, tell_user
from unimo_sum.settings import names

COMMANDS = {
    "train": "fine-tune a model on articles and their titles",
    "predict": "summarize a file or a text",
    "summarize": "summarize documents, such as a folder of PDFs, with a model or without",
    "evaluate": "score summaries against references",
    "inspect": "describe data files before training on them",
    "tune": "find a model's best decoding settings, and store them in it",
    "export": "write a model as ONNX, in fp32 or int8",
    "serve": "answer HTTP requests, and show a page to try a model on",
}
USAGE = "usage: unimo-sum COMMAND [--help]\n\n" + "\n".join(f"  {name:11}{job}" for name, job in COMMANDS.items())


def command_module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def run(argv: Sequence[str]) -> None:
    if not argv or argv[0] in ("-h", "--help", "--help-all"):
        print(USAGE)
    elif argv[0] == "--version":
        print(__version__)
    elif argv[0] not in COMMANDS:
        raise UserError(f"There is no command {argv[0]}. Choose from {', '.join(COMMANDS)}.")
    else:
        command = command_module(argv[0])
        given = flags.parse(argv[0], command.__doc__ or "", command.SETTINGS, argv[1:])
        if given.keys() - {"config", *names(*command.SETTINGS)}:
            # One file may serve several commands, so a key is unknown only if none of them has it.
            flags.check_known(given, [group for name in COMMANDS for group in command_module(name).SETTINGS])
        command.run(given)


def explain(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            return message
        flag = first["loc"][0]
        value = "" if flag == "api_key" else f" {first['input']!s:.80}"
        return f"--{flag}{value}: {message}."
    if isinstance(error, ModuleNotFoundError):
        return missing_extra(str(error.name))
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return f"Could not write {error.filename or 'the output'}: {error.strerror}. Make room there, and try again."
    return str(error)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with log_to_stderr(), ranks.together():
            run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return 141
    except (UserError, ValidationError, OSError, ModuleNotFoundError) as error:
        tell_user(f"error: {explain(error)}")
        return 2
    except KeyboardInterrupt as interrupt:
        return 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
    return 0
