"""The batches of each step, from any place in any epoch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.collation import collate
from unimo_sum.batching.examples import training_features
from unimo_sum.batching.loader import Converted, load_batches
from unimo_sum.batching.sampling import Sampler
from unimo_sum.data.lengths import MARKS
from unimo_sum.data.spool import Pairs
from unimo_sum.runtime import ranks
from unimo_sum.runtime.progress import show_progress
from unimo_sum.tokenizer.unimo import Tokenizer
from unimo_sum.training.setup import TrainingSettings


@dataclass(frozen=True)
class StepData:
    batches: list[Batch]
    rows: list[list[int]]  # of each batch; none where the batch is only a filler
    epoch: int
    number: int  # within the epoch, from 1
    ends_epoch: bool


class Feed:
    def __init__(self, pairs: Pairs, tokenizer: Tokenizer, settings: TrainingSettings, copy_head: bool) -> None:
        lengths = settings.lengths
        self.pairs = pairs
        self.dataset = Converted(
            pairs, partial(training_features, tokenizer=tokenizer, lengths=lengths, copy_head=copy_head)
        )
        self.collate = partial(
            collate, pad_id=tokenizer.pad_token_id, settings=settings.batching, max_length=lengths.max_seq_len
        )
        sizes = token_counts(pairs, tokenizer, settings) if settings.batching.max_tokens else pairs.char_lengths()
        self.sampler = Sampler(
            sizes, settings.size.batch_size, settings.batching, settings.decoding.seed, ranks.rank(), ranks.world_size()
        )

    def count_steps(self, epochs: int) -> int:
        if self.sampler.settings.max_tokens:  # how many batches the rows fill depends on their order
            return sum(len(self.sampler.steps(epoch)) for epoch in range(epochs))
        return epochs * len(self.sampler.steps(0))

    def steps(self, first_epoch: int, steps_done: int) -> Iterator[StepData]:
        """Without end, starting after `steps_done` steps of `first_epoch`."""
        for epoch in count(first_epoch):
            steps = self.sampler.steps(epoch)
            start = steps_done if epoch == first_epoch else 0
            batches = load_batches(self.dataset, [rows or [0] for step in steps[start:] for rows in step], self.collate)
            for number, step in enumerate(steps[start:], start + 1):
                yield StepData([next(batches) for _ in step], step, epoch, number, number == len(steps))


def token_counts(pairs: Pairs, tokenizer: Tokenizer, settings: TrainingSettings) -> np.ndarray:
    lengths, counts = settings.lengths, np.zeros(len(pairs), np.int32)
    with show_progress("Counting tokens", 2 * len(pairs)) as progress:
        for column, limit in (("content", lengths.max_seq_len), ("title", lengths.max_target_len)):
            for rows, texts in pairs.scan(column):
                counts[rows] += [len(tokenizer.encode(text, limit - MARKS).ids) + MARKS for text in texts]
                progress.advance(len(rows))
    return np.minimum(counts, lengths.max_seq_len)
