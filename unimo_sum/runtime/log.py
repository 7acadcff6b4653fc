"""The package's progress lines and warnings, on stderr."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class StderrHandler(logging.Handler):
    """Looks stderr up for each message, so that a progress bar can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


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
