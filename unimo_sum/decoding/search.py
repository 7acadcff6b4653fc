"""The one search. A source that finishes gives its row of the batch to the next."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from unimo_sum.batching.cues import CUES, copy_cues, copy_mask
from unimo_sum.decoding.backend import Array, Backend
from unimo_sum.decoding.cache import Cache
from unimo_sum.decoding.choices import Choices
from unimo_sum.decoding.constraints import Constraints
from unimo_sum.decoding.draft import Draft, Tokens
from unimo_sum.decoding.strategies import Hypothesis, strategies_for, voting_samples
from unimo_sum.model.config import BLOCK, ModelConfig
from unimo_sum.settings import DecodingSettings
from unimo_sum.tokenizer.layout import Features

SPARE_CHOICES = 24  # in case constraints reject the likeliest tokens


class Job:
    """One source in the batch."""

    def __init__(self, index: int, features: Features, draft: Draft, config: ModelConfig) -> None:
        constraints = Constraints(draft)
        self.index, self.tokenizer, self.has_slots = index, draft.source.tokenizer, config.has_slots
        self.start_token, self.start_position = (
            features["input_ids"][-1],
            np.atleast_2d(features["position_ids"])[0, -1],
        )
        self.choices, self.strategies = Choices(draft.source, constraints.ways_out, config), strategies_for(constraints)

    @property
    def beams(self) -> list[Tokens]:
        return [beam for strategy in self.strategies for beam in strategy.beams]

    @property
    def done(self) -> bool:
        return all(strategy.done for strategy in self.strategies)

    def advance(self, *outputs: np.ndarray) -> list[int]:
        """Take a step's outputs for this source, and return each new beam's parent."""
        ids, log_probs = self.choices.log_probs(*outputs)
        parents: list[int] = []
        for strategy in self.strategies:
            own = slice(len(parents), len(parents) + strategy.width)
            parents += [own.start + parent for parent in strategy.advance(ids[own], log_probs[own])]
        return parents

    def results(self) -> list[Hypothesis]:
        return [
            replace(result, role=strategy.role)
            for strategy in self.strategies
            for result in sorted(strategy.results, key=lambda result: -result.score)
        ]

    def fed(self) -> list[tuple[int, int]]:
        """The tokens and positions of the next step: each beam's last token and, for a mask-slot model, its slot."""
        fed, position = [], self.start_position + self.strategies[0].length
        for beam in self.beams:
            last = beam[-1] if beam else self.start_token
            last = last if last < self.tokenizer.vocab_size else self.tokenizer.unk_token_id
            fed += [(last, position - 1), (self.start_token, position)] if self.has_slots else [(last, position)]
        return fed


def choices_needed(settings: DecodingSettings, vocab_size: int) -> np.ndarray:
    count = settings.width + 1  # a beam can fill every place, and end too
    if settings.decode_strategy == "sampling":
        count = settings.top_k + 1 if settings.top_k and settings.top_p == 1 else vocab_size
    if settings.voters:
        count = max(count, voting_samples(settings).top_k + 1)
    if settings.constrained or settings.openings:
        count += SPARE_CHOICES
    return np.array([min(count, math.ceil(vocab_size / BLOCK)), min(count, vocab_size)])


def windows_of(example: Features, config: ModelConfig) -> Iterator[tuple[list[int], np.ndarray]]:
    """The ids and the positions of each window of the source, with as many axes as the model has."""
    axes = np.atleast_2d(example["position_ids"])
    positions = np.pad(axes, [(0, 2 - len(axes)), (0, 0)]) if config.window_embedding else axes[0]
    for start, end in pairwise([0, *accumulate(example["window_lengths"])]):
        yield example["input_ids"][start:end], positions[..., start:end]


def slots_of(example: Features) -> list[np.ndarray]:
    """Each window's slots in the cache. The marks between windows go last, so a slot is a place in the `Source`."""
    ends, places = np.cumsum(example["window_lengths"]), example["source_places"]
    order = np.concatenate([places, np.delete(np.arange(ends[-1]), places)])
    return np.split(np.argsort(order), ends[:-1])


def encoded(
    backend: Backend, examples: Sequence[Features], most: int, on_step: Callable[[], object]
) -> Iterator[list[Array]]:
    """The cache entries of each window of each source.

    At most `most` sources' worth are encoded together, so that a smaller batch needs less memory here too.
    """
    waiting = deque(window for example in examples for window in windows_of(example, backend.config))
    most *= math.ceil(len(waiting) / len(examples))
    while waiting:
        bounds, windows = [0], list[tuple[list[int], np.ndarray]]()
        while waiting and bounds[-1] < backend.tokens_per_call and len(windows) < most:
            windows.append(waiting.popleft())
            bounds.append(bounds[-1] + len(windows[-1][0]))
        on_step()
        entries = backend.encode(*zip(*windows, strict=True))
        for start, end in pairwise(bounds):
            yield [entry[start:end] for entry in entries]


def step_inputs(jobs: Sequence[Job], cache: Cache) -> dict[str, np.ndarray]:
    watched = np.zeros((len(jobs), max(len(job.choices.watched) for job in jobs)), np.int64)
    for row, job in zip(watched, jobs, strict=True):
        row[: len(job.choices.watched)] = job.choices.watched
    tokens, positions = np.array([pair for job in jobs for pair in job.fed()], np.int64).T.copy()
    inputs = cache.inputs(len(jobs)) | {"tokens": tokens, "positions": positions}
    inputs["watched"] = watched.repeat(cache.beams, axis=0)
    if cache.backend.config.copy_head:
        cues = np.zeros((len(jobs), cache.beams, cache.slots, CUES), np.float32)
        for own, job in zip(cues, jobs, strict=True):
            own[:, : len(job.choices.copy_ids)] = copy_cues(job.choices.copy_ids, np.array(job.beams))
        lengths = np.array([len(job.choices.copy_ids) for job in jobs]).repeat(cache.beams)
        inputs |= {"copy_cues": cues.reshape(-1, cache.slots, CUES), "copy_mask": copy_mask(lengths, cache.slots)}
    return inputs


def search(
    backend: Backend,
    examples: Sequence[Features],
    drafts: Sequence[Draft],
    batch_size: int,
    on_step: Callable[[], object] = lambda: None,
) -> Iterator[tuple[int, list[Hypothesis]]]:
    """The index and the hypotheses of each source as it finishes: the search's own first, best score first.

    `examples` are `convert_example`'s in "test" mode: a source, then the token that starts its summary. The settings
    of `drafts` may differ in prefix and keywords, but not in width. `on_step` runs before each call of the back end.
    """
    settings = drafts[0].settings
    width, rows = settings.total_width, min(batch_size, len(examples))
    cache = Cache(backend, rows, width, spare=min(settings.max_dec_len, 32) + 2 * width)
    lengths = [sum(example["window_lengths"]) for example in examples]
    # Shortest first, so that the cache is no wider than it must be.
    order = sorted(range(len(examples)), key=lengths.__getitem__)
    cache.grow(lengths[order[rows - 1]] + cache.spare)  # once, for the first to enter
    counts = {"counts": choices_needed(settings, backend.config.vocab_size)}
    waiting, windows = iter(order), encoded(backend, [examples[index] for index in order], rows, on_step)

    def admit(row: int) -> Job | None:
        for index in waiting:
            cache.admit(row, slots_of(examples[index]), windows)
            return Job(index, examples[index], drafts[index], backend.config)
        return None

    jobs = [job for job in map(admit, range(rows)) if job]
    while jobs:
        on_step()
        outputs, entries = backend.step(
            step_inputs(jobs, cache) | counts, [array[: len(jobs)] for array in cache.arrays]
        )
        parents = [
            job.advance(*(output[row * width : (row + 1) * width] for output in outputs))
            for row, job in enumerate(jobs)
        ]
        cache.advance(np.array(parents), entries)
        for row in reversed([row for row, job in enumerate(jobs) if job.done]):
            yield jobs[row].index, jobs[row].results()
            if successor := admit(row):
                jobs[row] = successor
                continue
            last = jobs.pop()
            if row < len(jobs):
                jobs[row] = last
                cache.move(len(jobs), row)
