"""Which rows make each batch of an epoch on one rank. It depends on the seed and the epoch alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from paddle.io import DistributedBatchSampler

from unimo_sum.settings import BatchSettings

SORTED_BATCHES = 50  # sorting more rows together would make the batches the same in every epoch


@dataclass(frozen=True)
class Sampler:
    lengths: np.ndarray  # of each row; in tokens where there is a token budget
    batch_size: int
    settings: BatchSettings
    seed: int
    rank: int = 0
    world_size: int = 1
    tokens_at_once: int | None = None  # a batch of more is run in parts, which trains the same in less memory

    def steps(self, epoch: int) -> list[list[list[int]]]:
        """The batches of each step. All ranks get as many steps, so a batch may be empty."""
        random = np.random.default_rng([self.seed, epoch])
        if self.settings.group_by_length or self.settings.max_tokens:
            groups = self.grouped(random)
            batches = [[row for group in dealt for row in groups[group]] for dealt in self.deal(len(groups), 1, random)]
        else:
            batches = self.deal(len(self.lengths), self.batch_size, random)
        size = self.settings.gradient_accumulation_steps
        steps = [batches[start : start + size] for start in range(0, len(batches), size)]
        if most := self.tokens_at_once:
            lengths = self.lengths.tolist()
            return [[part for rows in step for part in fill(rows, lengths, most) or [rows]] for step in steps]
        return steps

    def count_steps(self, epochs: int) -> int:
        if self.settings.max_tokens:  # how many batches the rows fill depends on their order
            return sum(len(self.steps(epoch)) for epoch in range(epochs))
        return epochs * len(self.steps(0))

    def deal(self, count: int, size: int, random: np.random.Generator) -> list[list[int]]:
        # The sampler would even the ranks out with repeats, which could not be told from the rows that they repeat.
        even = math.ceil(count / self.world_size) * self.world_size
        sampler = DistributedBatchSampler(range(even), size, self.world_size, self.rank, shuffle=True)
        sampler.set_epoch(int(random.integers(2**31)))  # its only seed
        return [[item for item in batch if item < count] for batch in sampler]

    def grouped(self, random: np.random.Generator) -> list[list[int]]:
        order = random.permutation(len(self.lengths))
        if self.settings.group_by_length:
            budget = self.settings.max_tokens
            chunk = SORTED_BATCHES * (math.ceil(budget / self.lengths.mean()) if budget else self.batch_size)
            order = order[np.lexsort([self.lengths[order], np.arange(len(order)) // chunk])]
        if self.settings.max_tokens:
            return fill(order.tolist(), self.lengths.tolist(), self.settings.max_tokens)
        return [order[start : start + self.batch_size].tolist() for start in range(0, len(order), self.batch_size)]


def fill(order: Sequence[int], lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Padding does not count, as the network drops it. A row above the budget is a batch by itself."""
    batches: list[list[int]] = []
    room = 0
    for row in order:
        if lengths[row] > room:
            batches.append([])
            room = budget
        batches[-1].append(row)
        room -= lengths[row]
    return batches
