"""The package's progress lines and warnings, on stderr."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from unimo_sum.errors import without_passwords
from unimo_sum.text.visible import visible


def tell_user(message: str) -> None:
    """Print on stderr, which is looked up each time so that a progress bar can redirect it."""
    print(visible(without_passwords(message)), file=sys.stderr, flush=True)


def hide_passwords(record: logging.LogRecord) -> bool:
    """A filter for another library's log. It lets every record pass, without the passwords of addresses."""
    record.msg, record.args = without_passwords(record.getMessage()), ()
    return True


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tell_user(prefix + record.getMessage())


def shows_progress() -> bool:
    """Whether progress goes to stderr: not on a further rank, nor where the program has a handler of its own."""
    logger = logging.getLogger("unimo_sum")
    return logger.isEnabledFor(logging.INFO) and any(isinstance(each, StderrHandler) for each in logger.handlers)


@contextmanager
def log_to_stderr() -> Iterator[None]:
    """For the length of the block, unless the program has given the `unimo_sum` logger a handler of its own."""
    logger = logging.getLogger("unimo_sum")
    handlers, propagate, level = logger.handlers, logger.propagate, logger.level
    if not handlers:
        logger.handlers, logger.propagate = [StderrHandler()], False
        logger.setLevel(logging.ERROR if int(os.environ.get("PADDLE_TRAINER_ID", 0)) else level or logging.INFO)
    try:
        yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


@contextmanager
def muted(name: str) -> Iterator[None]:
    """Drop the warnings of one of the package's modules or subpackages."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


class WarningList(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """A list that gathers the block's warnings, which are shown as usual too."""
    logger, handler = logging.getLogger("unimo_sum"), WarningList()
    logger.addHandler(handler)
    try:
        yield handler.messages
    finally:
        logger.removeHandler(handler)
