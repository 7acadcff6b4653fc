"""Threads that each take a share of the rows and of the cores.

On a CPU, Paddle spreads only its matrix products over the cores; all else runs on one. Lanes keep every core busy,
since Paddle and ONNX Runtime release the interpreter lock while they compute.
"""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

MOST_LANES = 4  # each has its own gradients or cache, and they all share one interpreter
Result = TypeVar("Result")


class Lanes:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.count = max(count for count in range(1, MOST_LANES + 1) if threads % count == 0)
        self.threads_each = threads // self.count
        self.pool = ThreadPoolExecutor(self.count, "lane")

    def run(self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """At most `count` tasks, side by side. A lone one has all the threads."""
        if len(tasks) == 1:
            return [tasks[0]()]

        def narrowed(task: Callable[[], Result]) -> Result:
            set_paddle_threads(self.threads // len(tasks))
            return task()

        futures = [self.pool.submit(narrowed, task) for task in tasks]
        try:
            wait(futures)
        finally:
            set_paddle_threads(self.threads)
        return [future.result() for future in futures]


def set_paddle_threads(count: int) -> None:
    if paddle := sys.modules.get("paddle"):
        paddle.base.core.set_num_threads(count)
