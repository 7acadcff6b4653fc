"""A thread that runs the model. It decodes together, in rounds, the waiting texts that have equal settings."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from unimo_sum.data.articles import Article
from unimo_sum.serving.cost import round_cost, text_cost
from unimo_sum.serving.evidence import evidence_for, source_as_read
from unimo_sum.serving.schemas import ServedSummary
from unimo_sum.summarizer import Plan, Summarizer

ROUND_BATCHES = 2  # more would decode a little faster, and keep everyone else waiting longer
LINGER_SHARE, LINGER_SECONDS = 0.1, (0.02, 0.25)  # of the last round's time; least and most
SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


class Metrics:
    """What /metrics reports."""

    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("unimo_sum_requests", "Requests to summarize, by status.", ["status"], registry=own)
        self.seconds = Histogram("unimo_sum_request_seconds", "Time to a 200 answer.", buckets=SECONDS, registry=own)
        self.batches = Histogram("unimo_sum_batch_texts", "Texts decoded together.", buckets=SIZES, registry=own)
        self.queue = Gauge("unimo_sum_queue_texts", "Texts of the requests in hand.", registry=own)


@dataclass(eq=False)
class Job:
    texts: list[str]
    plan: Plan
    explain: bool
    summaries: list[ServedSummary] = field(default_factory=list)
    answer: Future[list[ServedSummary]] = field(default_factory=Future)


Round = list[tuple[Job, str]]  # the texts decoded together, each with its job


def next_round(jobs: list[Job], budget: int) -> Round:
    """Texts of the jobs that have the first one's plan: one of each in turn, until `budget` is spent."""
    plan = jobs[0].plan
    room, peers = plan.batch_size * ROUND_BATCHES, [job for job in jobs if job.plan == plan]
    texts: Round = []
    for turn in range(room):
        for job in peers:
            if len(texts) == room or budget <= 0:
                return texts
            if (index := len(job.summaries) + turn) < len(job.texts):
                texts.append((job, job.texts[index]))
                budget -= text_cost(len(job.texts[index]), plan)
    return texts


class Worker:
    def __init__(
        self, load: Callable[[], Summarizer], metrics: Metrics, give_way: Callable[[], None] = lambda: None
    ) -> None:
        """Returns once `load` has, on the new thread. `give_way` is called between the steps of the work."""
        self._metrics, self._give_way = metrics, give_way
        self._jobs: list[Job] = []
        self._changed, self._closed = threading.Condition(), False
        self.idle, self.round_seconds = threading.Event(), 0.0
        self.idle.set()
        self._loaded: Future[Summarizer] = Future()
        self._thread = threading.Thread(target=self._work, args=(load,), name="model", daemon=True)
        self._thread.start()
        self._loaded.result()

    @property
    def summarizer(self) -> Summarizer:
        return self._loaded.result()

    def held(self) -> int:
        with self._changed:
            return sum(len(job.texts) for job in self._jobs)

    def add(self, job: Job) -> None:
        with self._changed:
            self._jobs.append(job)
            self.idle.clear()
            job.answer.add_done_callback(lambda _: self._forget(job))
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _forget(self, job: Job) -> None:
        with self._changed:
            self._jobs.remove(job)
            if not self._jobs:
                self.idle.set()

    def _work(self, load: Callable[[], Summarizer]) -> None:
        try:
            self._loaded.set_result(load())
        except BaseException as error:
            self._loaded.set_exception(error)
            return
        budget = round_cost(self.summarizer.plan())
        while texts := self._wait_for_round(budget):
            start, jobs = time.monotonic(), list(dict(texts))
            failures = self._decode(texts)
            self.round_seconds = time.monotonic() - start
            with self._changed:
                callers = min(len(self._jobs), jobs[0].plan.batch_size)
                self._jobs.sort(key=jobs.__contains__)  # those just served go to the back
                self._answer(jobs, failures)
                self._linger(callers)

    def _wait_for_round(self, budget: int) -> Round:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            return next_round(self._jobs, budget) if self._jobs else []

    def _decode(self, texts: Round) -> dict[Job, Exception]:
        """Add to each job's summaries. If a shared round fails, each job runs alone, so only the cause fails."""
        jobs = list(dict(texts))
        try:
            summaries = list(self._summaries(texts))
        except Exception as error:
            if len(jobs) == 1:
                return {jobs[0]: error}
        else:
            self._metrics.batches.observe(len(texts))
            for (job, _), summary in zip(texts, summaries, strict=True):
                job.summaries.append(summary)
            return {}
        failures: dict[Job, Exception] = {}
        for job in jobs:
            failures |= self._decode([(owner, text) for owner, text in texts if owner is job])
        return failures

    def _summaries(self, texts: Round) -> Iterator[ServedSummary]:
        """Cleaning and explaining take turns as the model does: on a free thread they would hog the interpreter."""

        def on_step() -> None:
            self._give_way()
            if all(job.answer.cancelled() for job, _ in texts):
                raise CancelledError

        plan, articles = texts[0][0].plan, []
        for _, text in texts:
            on_step()
            articles.append(Article.cleaned(text) if plan.clean else Article(text))
        summaries = self.summarizer.run(articles, plan, on_step=on_step)
        for (job, text), article, summary in zip(texts, articles, summaries, strict=True):
            if not job.explain:
                yield ServedSummary(**asdict(summary))
                continue
            source, evidence = source_as_read(article.text, self.summarizer.part_read(article.text, plan)), []
            for candidate in summary.candidates:
                on_step()
                evidence.append(evidence_for(candidate, text, source, plan.decoding.keywords))
            yield ServedSummary(**asdict(summary), source=source, evidence=evidence)

    def _answer(self, jobs: list[Job], failures: dict[Job, Exception]) -> None:
        for job in jobs:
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
        seconds = min(max(LINGER_SHARE * self.round_seconds, least), most)
        self._changed.wait_for(lambda: self._closed or self.held() >= callers, seconds)
