"""Ctrl-C and SIGTERM as a request to stop at the next good moment."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import current_thread, main_thread


@dataclass
class StopRequest:
    number: int = 0  # of the signal

    def __bool__(self) -> bool:
        return self.number != 0

    def obey(self) -> None:
        if self:
            raise KeyboardInterrupt(self.number)


@contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    """Repeats change nothing, since the launcher sends three for each one that it gets."""
    request = StopRequest()

    def note(number: int, _frame: object) -> None:
        request.number = request.number or number

    numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()  # no other gets signals
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield request
    except (RuntimeError, OSError):
        request.obey()  # a rank that stopped sooner has closed its connections
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
