"""Progress on stderr: a bar with the time left on a terminal, plain lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from unimo_sum.runtime.ranks import rank

logger = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 30


@cache
def shared_bars() -> Any:
    from rich import progress
    from rich.console import Console

    columns: list[str | progress.ProgressColumn] = [
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    ]
    return progress.Progress(
        *columns, "left", console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=2, speed_estimate_period=300,
    )  # fmt: skip


class Progress:
    def __init__(self, name: str, total: int | None, done: int, lines: bool) -> None:
        self.name, self.total, self.done, self.lines, self.last_line = name, total, done, lines, time.monotonic()
        self.task = shared_bars().add_task(name, total=total, completed=done) if has_bar() else None

    def advance(self, count: int = 1) -> None:
        self.done = min(self.done + count, self.total or sys.maxsize)
        if self.task is not None:
            shared_bars().update(self.task, completed=self.done, total=self.total)
        elif self.lines and time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            logger.info("%s: %d%s", self.name, self.done, f" of {self.total}" if self.total else "")

    def after(self, action: Callable[[], object], count: int = 1) -> Callable[[], None]:
        """A callback that does `action`, and then advances."""

        def callback() -> None:
            action()
            self.advance(count)

        return callback


def has_bar() -> bool:
    return sys.stderr.isatty() and rank() == 0


@contextmanager
def show_progress(name: str, total: int | None, done: int = 0, lines: bool = True) -> Iterator[Progress]:
    progress = Progress(name, total, done, lines)
    if progress.task is None:
        yield progress
        return
    shared_bars().start()
    try:
        yield progress
    finally:
        shared_bars().remove_task(progress.task)
        if not shared_bars().tasks:
            shared_bars().stop()
