"""Progress on stderr: a bar with the time left on a terminal, and a line now and then elsewhere."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import TypeVar

from tqdm import tqdm
from tqdm.contrib import DummyTqdmFile

from unimo_sum.runtime.log import shows_progress

logger = logging.getLogger(__name__)
Item = TypeVar("Item")
SECONDS_BEFORE_BAR, SECONDS_BETWEEN_LINES = 0.5, 10


class Progress(tqdm):
    monitor_interval = 0  # no thread of its own
    _lock = threading.RLock()  # and no semaphore, which a killed run would leave behind

    def advance(self, count: int = 1) -> None:
        self.update(count)

    def after(self, action: Callable[[], object], count: int = 1) -> Callable[[], None]:
        """A callback that does `action`, and then advances."""

        def callback() -> None:
            action()
            self.update(count)

        return callback


class ProgressLines(Progress):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            logger.info("%s: %s%s", self.desc, f"{self.n:,}", f" of {self.total:,}" if self.total else "")


@contextmanager
def show_progress(name: str, total: int | None, done: int = 0, lines: bool = True) -> Iterator[Progress]:
    """The progress of a block. Work that takes only a moment shows none."""
    has_bar = sys.stderr.isatty() and shows_progress()
    kind, delay = (Progress, SECONDS_BEFORE_BAR) if has_bar else (ProgressLines, SECONDS_BETWEEN_LINES)
    with ExitStack() as stack:
        if has_bar and not isinstance(sys.stderr, DummyTqdmFile):  # other lines then go above the bar
            stack.enter_context(redirect_stderr(DummyTqdmFile(sys.stderr)))
            if sys.stdout.isatty():
                stack.enter_context(redirect_stdout(DummyTqdmFile(sys.stdout)))
        terminal = getattr(sys.stderr, "_wrapped", sys.stderr)
        timing = {"delay": delay, "mininterval": delay, "miniters": 1}
        disable = not (has_bar or lines)
        yield stack.enter_context(
            kind(desc=name, total=total, initial=done, file=terminal, leave=False, unit="", disable=disable, **timing)
        )


def with_progress(name: str, items: Iterable[Item], total: int | None = None) -> Iterator[Item]:
    """The same items, counted as they go by."""
    with show_progress(name, total) as progress:
        for item in items:
            yield item
            progress.update()
