"""The one search. A source that finishes gives its row of the batch to the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unimo_sum.batching.cues import CUES, copy_cues, copy_mask
from unimo_sum.decoding.backend import Array, Backend
from unimo_sum.decoding.cache import Cache
from unimo_sum.decoding.choices import Choices
from unimo_sum.decoding.constraints import Constraints, Tokens
from unimo_sum.decoding.strategies import BeamSearch, Hypothesis, Sampling, Strategy, voting_samples
from unimo_sum.model.config import BLOCK
from unimo_sum.settings import DecodingSettings
from unimo_sum.tokenizer.layout import Features

SPARE_CHOICES = 24  # in case constraints reject the likeliest tokens


class Job:
    def __init__(self, index: int, features: Features, settings: DecodingSettings, copy_head: bool) -> None:
        source = features["source"]
        self.start_token, self.start_position = features["input_ids"][-1], features["position_ids"][-1]
        constraints = Constraints(source, settings, copy_head)
        self.index, self.tokenizer = index, source.tokenizer
        self.choices = Choices(source, constraints.ways_out, copy_head)
        strategy = Sampling if settings.decode_strategy == "sampling" else BeamSearch
        self.strategies: list[Strategy] = [strategy(settings, constraints)]
        if settings.voters:  # as further beams, they share the source's encoding and cache
            self.strategies.append(Sampling(voting_samples(settings), constraints))

    @property
    def beams(self) -> list[Tokens]:
        return [beam for strategy in self.strategies for beam in strategy.beams]

    @property
    def done(self) -> bool:
        return all(strategy.done for strategy in self.strategies)

    def advance(self, *outputs: np.ndarray) -> list[int]:
        """Take a step's outputs for this source. Gives each new beam's parent."""
        ids, scores = self.choices.mix(*outputs)
        parents: list[int] = []
        for strategy in self.strategies:
            own = slice(len(parents), len(parents) + strategy.width)
            parents += [own.start + parent for parent in strategy.advance(ids[own], scores[own])]
        return parents

    def results(self) -> list[Hypothesis]:
        votes = [replace(result, voter=True) for voters in self.strategies[1:] for result in voters.results]
        return sorted(self.strategies[0].results, key=lambda result: -result.score) + votes

    def last_tokens(self) -> list[int]:
        last = [beam[-1] if beam else self.start_token for beam in self.beams]
        return [token if token < self.tokenizer.vocab_size else self.tokenizer.unk_token_id for token in last]


def choices_needed(settings: DecodingSettings, vocab_size: int) -> np.ndarray:
    count = settings.width + 1  # a beam can fill every place, and end too
    if settings.decode_strategy == "sampling":
        count = settings.top_k + 1 if settings.top_k and settings.top_p == 1 else vocab_size
    if settings.voters:
        count = max(count, voting_samples(settings).top_k + 1)
    if settings.constrained:
        count += SPARE_CHOICES
    return np.array([min(count, math.ceil(vocab_size / BLOCK)), min(count, vocab_size)])


def encoded(backend: Backend, examples: Sequence[Features]) -> Iterator[tuple[int, list[Array]]]:
    """Each source's index and cache entries, shortest first, so that the cache is no wider than it must be."""
    ids, positions = ([example[name][:-1] for example in examples] for name in ("input_ids", "position_ids"))
    waiting = sorted(range(len(ids)), key=lambda index: -len(ids[index]))
    while waiting:
        bounds, indices = [0], []
        while waiting and bounds[-1] < backend.tokens_per_call:
            indices.append(waiting.pop())
            bounds.append(bounds[-1] + len(ids[indices[-1]]))
        entries = backend.encode([ids[index] for index in indices], [positions[index] for index in indices])
        for index, start, end in zip(indices, bounds, bounds[1:], strict=False):
            yield index, [entry[start:end] for entry in entries]


def step_inputs(jobs: Sequence[Job], cache: Cache) -> dict[str, np.ndarray]:
    watched = np.zeros((len(jobs), max(len(job.choices.watched) for job in jobs)), np.int64)
    for row, job in zip(watched, jobs, strict=True):
        row[: len(job.choices.watched)] = job.choices.watched
    inputs = cache.inputs(len(jobs)) | {
        "tokens": np.array([token for job in jobs for token in job.last_tokens()], np.int64),
        "positions": np.array([job.start_position + job.strategies[0].length for job in jobs], np.int64).repeat(
            cache.beams
        ),
        "watched": watched.repeat(cache.beams, axis=0),
    }
    if cache.backend.config.copy_head:
        cues = np.zeros((len(jobs), cache.beams, cache.slots, CUES), np.float32)
        for own, job in zip(cues, jobs, strict=True):
            own[:, : len(job.choices.copy_ids)] = copy_cues(job.choices.copy_ids, np.array(job.beams))
        lengths = np.array([len(job.choices.copy_ids) for job in jobs]).repeat(cache.beams)
        inputs |= {"copy_cues": cues.reshape(-1, cache.slots, CUES), "copy_mask": copy_mask(lengths, cache.slots)}
    return inputs


def search(
    backend: Backend, examples: Sequence[Features], settings: DecodingSettings, batch_size: int
) -> Iterator[tuple[int, list[Hypothesis]]]:
    """The index and the hypotheses, best score first and voters last, of each source as it finishes.

    `examples` are `convert_example`'s in "test" mode: a source, then the one token that starts its summary.
    """
    width, rows = settings.width + settings.voters, min(batch_size, len(examples))
    cache = Cache(backend, rows, width, spare=min(settings.max_dec_len, 32) + 2 * width)
    cache.grow(
        sorted(len(each["source"].ids) for each in examples)[rows - 1] + cache.spare
    )  # once, for the first to enter
    counts = {"counts": choices_needed(settings, backend.config.vocab_size)}
    waiting = encoded(backend, examples)

    def admit(row: int) -> Job | None:
        for index, entries in waiting:
            cache.admit(row, entries)
            return Job(index, examples[index], settings, backend.config.copy_head)
        return None

    jobs = [job for job in map(admit, range(rows)) if job]
    while jobs:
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
