"""The one thread that owns the model. It decodes together the waiting texts that have equal settings."""

import logging
import math
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

from unimo_sum.serving.metrics import Metrics
from unimo_sum.summarizer import Plan, Summarizer, Summary

logger = logging.getLogger(__name__)
ROUND_BATCHES = 2  # more would decode a little faster, and keep everyone else waiting longer
LINGER_SHARE, LINGER_SECONDS = 0.1, (0.02, 0.25)  # of the last round's time; least and most


class QueueFull(Exception):
    def __init__(self, retry_seconds: int) -> None:
        self.retry_seconds = retry_seconds


@dataclass(eq=False)
class Job:
    texts: list[str]
    plan: Plan
    summaries: list[Summary] = field(default_factory=list)
    answer: Future[list[Summary]] = field(default_factory=Future)


Round = dict[Job, list[str]]  # each job's share of the texts decoded together


def log_failure(error: BaseException) -> None:
    """Where it happened, but not the message, which may quote a user's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request failed with %s:\n%s", type(error).__name__, frames.rstrip())


def next_round(jobs: list[Job]) -> Round:
    """The first job sets the plan. Jobs with that plan give a text each in turn, so a long one holds no other up."""
    plan = jobs[0].plan
    room = plan.batch_size * ROUND_BATCHES
    peers = [job for job in jobs if job.plan == plan][:room]
    shares: Round = {job: [] for job in peers}
    for turn in range(room):
        for job in peers:
            if room and (index := len(job.summaries) + turn) < len(job.texts):
                shares[job].append(job.texts[index])
                room -= 1
    return shares


class Batcher:
    def __init__(self, load: Callable[[], Summarizer], capacity: int) -> None:
        """Returns once `load` has, on the worker thread, because Paddle's device and grad mode are per thread."""
        self.metrics, self._capacity = Metrics(), capacity
        self.metrics.queue.set_function(self.held)
        self._jobs: list[Job] = []
        self._changed = threading.Condition()
        self._closed, self._round_seconds = False, 0.0
        loaded: Future[Summarizer] = Future()
        self._thread = threading.Thread(target=self._work, args=(load, loaded), name="model", daemon=True)
        self._thread.start()
        self.plan = loaded.result().plan  # the one method of the summarizer that other threads may call

    def held(self) -> int:
        with self._changed:
            return sum(len(job.texts) for job in self._jobs)

    def submit(self, texts: list[str], plan: Plan) -> Future[list[Summary]]:
        """Cancelling the future drops the texts that are not yet being decoded."""
        job = Job(texts, plan)
        if not texts:
            job.answer.set_result([])
            return job.answer
        with self._changed:
            if self.held() >= self._capacity:  # any room admits any request, or small ones would starve the large
                raise QueueFull(max(1, math.ceil(self._round_seconds)))
            self._jobs.append(job)
            job.answer.add_done_callback(lambda _: self._forget(job))
            self._changed.notify()
        return job.answer

    def close(self) -> None:
        """Finish the jobs in hand, and stop."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _forget(self, job: Job) -> None:
        with self._changed:
            self._jobs.remove(job)

    def _work(self, load: Callable[[], Summarizer], loaded: Future[Summarizer]) -> None:
        try:
            summarizer = load()
        except BaseException as error:
            loaded.set_exception(error)
            return
        loaded.set_result(summarizer)
        while shares := self._wait_for_round():
            start = time.monotonic()
            failures = self._decode(summarizer, shares)
            self._round_seconds = time.monotonic() - start
            with self._changed:
                callers = min(len(self._jobs), next(iter(shares)).plan.batch_size)
                self._jobs.sort(key=shares.__contains__)  # those just served go to the back
                self._answer(shares, failures)
                self._linger(callers)

    def _wait_for_round(self) -> Round:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            return next_round(self._jobs) if self._jobs else {}

    def _decode(self, summarizer: Summarizer, shares: Round) -> dict[Job, Exception]:
        """Add to each job's summaries. If a shared round fails, each job runs alone, so only the cause fails."""
        texts, first = [text for share in shares.values() for text in share], next(iter(shares))
        try:
            summaries = iter(summarizer.run(texts, first.plan))
        except Exception as error:
            if len(shares) == 1:
                return {first: error}
        else:
            self.metrics.batches.observe(len(texts))
            for job, share in shares.items():
                job.summaries += [next(summaries) for _ in share]
            return {}
        failures: dict[Job, Exception] = {}
        for job, share in shares.items():
            failures |= self._decode(summarizer, {job: share})
        return failures

    def _answer(self, shares: Round, failures: dict[Job, Exception]) -> None:
        for job in shares:
            with suppress(InvalidStateError):  # its caller has left
                if job in failures:
                    job.answer.set_exception(failures[job])
                elif len(job.summaries) == len(job.texts):
                    job.answer.set_result(job.summaries)

    def _linger(self, callers: int) -> None:
        """Give those just answered a moment to ask again, or steady callers split into groups that take turns.

        A lone caller never waits, nor does one who finds the server idle.
        """
        least, most = LINGER_SECONDS
        seconds = min(max(LINGER_SHARE * self._round_seconds, least), most)
        self._changed.wait_for(lambda: self._closed or self.held() >= callers, seconds)
