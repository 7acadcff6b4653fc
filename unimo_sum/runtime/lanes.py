"""Threads that each take a share of the rows and of the cores.

On a CPU, Paddle spreads only its matrix products over the cores; all else runs on one. Lanes keep every core busy,
since Paddle and ONNX Runtime release the interpreter lock while they compute.
"""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

MOST_LANES = 4  # each has its own gradients or cache, and they all share one interpreter
Result = TypeVar("Result")
per_thread = threading.local()


def lane_count(threads: int) -> int:
    return max(count for count in range(1, MOST_LANES + 1) if threads % count == 0)


def in_a_lane() -> bool:
    """Whether the caller works beside other lanes, and so has only its share of the threads."""
    return getattr(per_thread, "is_lane", False)


class Lanes:
    def __init__(self, threads: int) -> None:
        self.threads, self.count = threads, lane_count(threads)
        self.pool = ThreadPoolExecutor(self.count, "lane")

    def run(self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """At most `count` tasks, side by side. A lone one has all the threads."""
        if len(tasks) == 1:
            return [tasks[0]()]

        def narrowed(task: Callable[[], Result]) -> Result:
            per_thread.is_lane = True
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
