"""Admit requests, and keep long ones from holding up short ones: each kind has a worker, and the long one gives way."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from unimo_sum.serving.cost import request_cost, short_request_cost
from unimo_sum.serving.schemas import ServedSummary
from unimo_sum.serving.worker import Job, Metrics, Worker
from unimo_sum.summarizer import Plan, Summarizer

PAUSE_SECONDS = 4.5  # the longest that long requests stand still
RUN_PER_PAUSE = 1 / 3  # they then run for this share of the pause, so that steady short requests cannot starve them


class QueueFull(Exception):
    def __init__(self, retry_seconds: int) -> None:
        self.retry_seconds = retry_seconds


class Batcher:
    def __init__(self, load: Callable[[], Summarizer], capacity: int) -> None:
        """Returns once the model is loaded."""
        self.metrics, self._capacity = Metrics(), capacity
        self._pausing, self._next_pause = threading.Lock(), 0.0
        self._short = Worker(load, self.metrics)
        self._long = Worker(self._short.summarizer.fork, self.metrics, self._give_way)
        self.plan = self._short.summarizer.plan  # the one method of a summarizer that other threads may call
        self._short_cost = short_request_cost(self.plan())
        self.metrics.queue.set_function(self.held)

    def held(self) -> int:
        """How many texts the unanswered requests have."""
        return self._short.held() + self._long.held()

    def submit(self, texts: list[str], plan: Plan, explain: bool = False) -> Future[list[ServedSummary]]:
        """The summaries to come. Cancelling the future drops the texts."""
        job = Job(texts, plan, explain)
        worker = self._short if request_cost(list(map(len, texts)), plan) <= self._short_cost else self._long
        if not texts:
            job.answer.set_result([])
        elif self.held() >= self._capacity:  # any room admits any request, or small ones would starve the large
            raise QueueFull(int(worker.round_seconds) + 1)
        else:
            worker.add(job)
        return job.answer

    def close(self) -> None:
        """Finish the jobs in hand, and stop."""
        self._short.close()
        self._long.close()

    def _give_way(self) -> None:
        with self._pausing:  # one lane times the pause, and the others wait for it
            if (start := time.monotonic()) >= self._next_pause:
                self._short.idle.wait(PAUSE_SECONDS)
                end = time.monotonic()
                self._next_pause = end + RUN_PER_PAUSE * (end - start)
