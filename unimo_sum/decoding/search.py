"""The one search. A source that finishes gives its row of the batch to the next."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

import numpy as np

from unimo_sum.batching.cues import CUES, NO_PLACE, NOTHING, copy_cues, copy_mask
from unimo_sum.decoding.backend import Array, Backend, Passage
from unimo_sum.decoding.cache import Cache
from unimo_sum.decoding.choices import Choices, Listed
from unimo_sum.decoding.constraints import Constraints
from unimo_sum.decoding.draft import Draft, Tokens
from unimo_sum.decoding.strategies import Hypothesis, strategies_for, voting_samples
from unimo_sum.model.config import BLOCK, ModelConfig
from unimo_sum.settings import DecodingSettings
from unimo_sum.text.tokenizer.layout import Features

SPARE_CHOICES = 24  # in case constraints reject the likeliest tokens


class Job:
    """One source in the batch."""

    def __init__(self, index: int, features: Features, draft: Draft, config: ModelConfig) -> None:
        constraints = Constraints(draft)
        self.index, self.start_token = index, features["input_ids"][-1]
        self.start_position = int(np.atleast_2d(features["position_ids"])[0, -1])
        self.listed = Listed(draft.source, constraints.ways_out, config.copy_head)
        self.strategies = strategies_for(constraints)

    @property
    def beams(self) -> list[Tokens]:
        return [beam for strategy in self.strategies for beam in strategy.beams]

    @property
    def done(self) -> bool:
        return all(strategy.done for strategy in self.strategies)

    def advance(self, ids: np.ndarray, log_probs: np.ndarray) -> list[int]:
        """Take the choices of this source's beams, and return each new beam's parent."""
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


def choices_needed(settings: DecodingSettings, vocab_size: int) -> np.ndarray:
    count = settings.width + 1  # a beam can fill every place, and end too
    if settings.decode_strategy == "sampling":
        count = settings.top_k + 1 if settings.top_k and settings.top_p == 1 else vocab_size
    if settings.voters:
        count = max(count, voting_samples(settings).top_k + 1)
    if settings.constrained or settings.openings:
        count += SPARE_CHOICES
    return np.array([min(count, math.ceil(vocab_size / BLOCK)), min(count, vocab_size)])


def windows_of(example: Features, config: ModelConfig) -> Iterator[Passage]:
    """Each window of the source. Its positions have as many axes as the model has."""
    axes = np.atleast_2d(example["position_ids"])
    positions = np.pad(axes, [(0, 2 - len(axes)), (0, 0)]) if config.window_embedding else axes[0]
    for start, end in pairwise([0, *accumulate(example["window_lengths"])]):
        mask = np.broadcast_to(np.float32(0), (end - start, end - start))
        yield Passage(example["input_ids"][start:end], positions[..., start:end], mask)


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
        bounds, windows = [0], list[Passage]()
        while waiting and bounds[-1] < backend.tokens_per_call and len(windows) < most:
            windows.append(waiting.popleft())
            bounds.append(bounds[-1] + len(windows[-1].ids))
        on_step()
        entries = backend.encode(windows)
        for start, end in pairwise(bounds):
            yield [entry[start:end] for entry in entries]


def step_inputs(jobs: Sequence[Job], choices: Choices, cache: Cache) -> dict[str, np.ndarray]:
    """Each beam feeds its last token and, for a mask-slot model, its slot."""
    config, shape = cache.backend.config, (len(jobs), cache.beams)
    lengths = np.array([job.strategies[0].length for job in jobs])
    written = np.full((*shape, max(2, lengths.max())), NOTHING)  # padded on the left
    is_token = np.arange(-written.shape[2], 0) >= -lengths[:, None, None]
    beams = [beam for job in jobs for beam in job.beams]
    written[np.broadcast_to(is_token, written.shape)] = np.fromiter(chain.from_iterable(beams), int)

    last, start = written[..., -1], np.full(shape, jobs[0].start_token)
    tokens = np.where(last == NOTHING, start, np.where(last < choices.size, last, choices.unk))
    positions = np.broadcast_to((lengths + [job.start_position for job in jobs])[:, None], shape)
    if config.has_slots:
        tokens, positions = np.stack([tokens, start], axis=2), np.stack([positions - 1, positions], axis=2)
    inputs = {"tokens": tokens.ravel(), "positions": positions.ravel(), "types": np.ones(tokens.size)}
    inputs["watched"] = choices.watched.repeat(cache.beams, axis=0)
    inputs = {name: array.astype(np.int64) for name, array in inputs.items()} | cache.inputs(len(jobs))
    if config.copy_head:
        cues = np.zeros((*shape, cache.slots, CUES), np.float32)
        cues[:, :, : choices.copy_ids.shape[1]] = copy_cues(choices.copy_ids, written)
        mask = copy_mask((choices.copy_ids != NO_PLACE).sum(1), cache.slots).repeat(cache.beams, axis=0)
        inputs |= {"copy_cues": cues.reshape(-1, cache.slots, CUES), "copy_mask": mask}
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
    counts = {"counts": choices_needed(settings, backend.vocab_size)}
    waiting, windows = iter(order), encoded(backend, [examples[index] for index in order], rows, on_step)

    def admit(row: int) -> Job | None:
        for index in waiting:
            cache.admit(row, slots_of(examples[index]), windows)
            return Job(index, examples[index], drafts[index], backend.config)
        return None

    jobs = [job for job in map(admit, range(rows)) if job]
    choices = None
    while jobs:
        on_step()
        choices = choices or Choices([job.listed for job in jobs], backend.vocab_size, backend.config.copies_by_bias)
        inputs = step_inputs(jobs, choices, cache) | counts
        predictions, entries = backend.step(inputs, [array[: len(jobs)] for array in cache.arrays])
        parents = list(map(Job.advance, jobs, *choices.log_probs(predictions)))
        cache.advance(np.array(parents), entries, inputs["positions"][inputs["stored"]])
        for row in reversed([row for row, job in enumerate(jobs) if job.done]):
            yield jobs[row].index, jobs[row].results()
            choices = None
            if successor := admit(row):
                jobs[row] = successor
                continue
            last = jobs.pop()
            if row < len(jobs):
                jobs[row] = last
                cache.move(len(jobs), row)
