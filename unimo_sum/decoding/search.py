"""The one search. A source that finishes gives its row of the batch to the next."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from unimo_sum.batching.formats.base import NOTHING, Passage, Prompt
from unimo_sum.decoding.backend import Array, Backend
from unimo_sum.decoding.cache import Cache
from unimo_sum.decoding.choices import Choices
from unimo_sum.decoding.constraints.combined import Constraints
from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.strategies import Hypothesis, strategies_for
from unimo_sum.model.cached import BLOCK
from unimo_sum.settings import DecodingSettings

SPARE_CHOICES = 24  # in case constraints reject the likeliest tokens


class Job:
    """One source in the batch."""

    def __init__(self, index: int, draft: Draft) -> None:
        self.index, self.end, self.constraints = index, draft.end, Constraints(draft)
        self.strategies = strategies_for(self.constraints)
        self.length, self.done = 0, False

    def advance(self, ids: np.ndarray, log_probs: np.ndarray, parents: list[int], tokens: list[int]) -> None:
        """Take the choices of this source's rows, and add each row's new parent and token to the lists."""
        start, self.done = 0, True
        for strategy in self.strategies:
            stop = start + strategy.width
            kept = strategy.advance(ids[start:stop], log_probs[start:stop])
            for parent, written, _ in kept:
                parents.append(start + parent)
                tokens.append(written.tokens[-1])
            if idle := strategy.width - len(kept):  # those rows only hold their places
                parents += [start] * idle
                tokens += [self.end] * idle
            start, self.done = stop, self.done and strategy.done
        self.length += 1


def choices_needed(settings: DecodingSettings, vocab_size: int) -> np.ndarray:
    count = settings.width + 1  # a beam can fill every place, and end too
    if settings.decode_strategy == "sampling":
        count = settings.top_k + 1 if settings.top_k and settings.top_p == 1 else vocab_size
    count += SPARE_CHOICES
    return np.array([min(count, math.ceil(vocab_size / BLOCK)), min(count, vocab_size)])


def encoded(
    backend: Backend, prompts: Sequence[Prompt], most: int, on_step: Callable[[], object]
) -> Iterator[list[Array]]:
    """The cache entries of each passage of each prompt.

    At most `most` prompts' worth are encoded together, so that a smaller batch needs less memory here too.
    """
    waiting = deque(passage for prompt in prompts for passage in prompt.passages)
    most *= math.ceil(len(waiting) / len(prompts))
    while waiting:
        bounds, passages = [0], list[Passage]()
        while waiting and bounds[-1] < backend.tokens_per_call and len(passages) < most:
            passages.append(waiting.popleft())
            bounds.append(bounds[-1] + len(passages[-1].ids))
        on_step()
        entries = backend.encode(passages)
        for start, end in pairwise(bounds):
            yield [entry[start:end] for entry in entries]
        del entries  # before the next are made: a chat model's take hundreds of MB


def search(
    backend: Backend, drafts: Sequence[Draft], batch_size: int, on_step: Callable[[], object] = lambda: None
) -> Iterator[tuple[int, list[Hypothesis], list[Hypothesis]]]:
    """For each source as it finishes: its index, the hypotheses for its summary, and those for further candidates.

    The drafts may differ in prefix and keywords, but not in width. `on_step` runs before each call of the back end.
    """
    settings, rows = drafts[0].settings, min(batch_size, len(drafts))
    width = settings.total_width
    likely_length = min(settings.max_dec_len, settings.min_dec_len + 32)  # growing past it copies the whole cache
    cache = Cache(backend, rows, width, drafts[0].format.tokens_per_beam, likely_length + 2 * width)
    # Shortest first, so that the cache is no wider than it must be.
    order = sorted(range(len(drafts)), key=lambda index: drafts[index].prompt.size)
    cache.grow(drafts[order[rows - 1]].prompt.size + cache.spare)  # once, for the first to enter
    counts = {"counts": choices_needed(settings, backend.vocab_size)}
    waiting, passages = iter(order), encoded(backend, [drafts[index].prompt for index in order], rows, on_step)
    written = np.empty((rows, width, settings.max_dec_len + 2), np.int64)  # padded on the left

    def admit(row: int) -> Job | None:
        for index in waiting:
            cache.admit(row, drafts[index].prompt.slots, passages)
            written[row] = NOTHING
            return Job(index, drafts[index])
        return None

    jobs = [job for job in map(admit, range(rows)) if job]
    choices = None
    while jobs:
        on_step()
        count, steps = len(jobs), max(2, *(job.length for job in jobs))
        choices = choices or Choices([job.constraints for job in jobs], backend.vocab_size)
        inputs = choices.feed.inputs(written[:count, :, -steps:], cache.slots) | cache.inputs(count) | counts
        predictions, entries = backend.step(inputs, [array[:count] for array in cache.arrays])

        parent_list, tokens = list[int](), list[int]()
        for job, ids, log_probs in zip(jobs, *choices.log_probs(predictions), strict=True):
            job.advance(ids, log_probs, parent_list, tokens)
        parents = np.reshape(parent_list, (count, width))
        cache.advance(parents, entries, inputs["positions"][inputs["stored"]])
        written[:count, :, -steps - 1 : -1] = written[np.arange(count)[:, None], parents, -steps:]
        written[:count, :, -1] = np.reshape(tokens, parents.shape)

        for row in reversed([row for row, job in enumerate(jobs) if job.done]):
            first, *others = jobs[row].strategies
            yield jobs[row].index, first.results, [result for other in others for result in other.results]
            choices = None
            if successor := admit(row):
                jobs[row] = successor
                continue
            last = jobs.pop()
            if row < len(jobs):
                jobs[row], written[row] = last, written[len(jobs)]
                cache.move(len(jobs), row)
