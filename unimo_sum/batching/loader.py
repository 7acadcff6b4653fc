"""Paddle data loaders that tokenize rows only as they are needed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import paddle
from paddle.io import BatchSampler, DataLoader, Dataset, DistributedBatchSampler

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.collation import batchify_fn
from unimo_sum.batching.examples import Features, convert_example


class Converted(Dataset):
    def __init__(self, rows: Any, convert: Callable[[Any], Features]) -> None:
        self.rows, self.convert = rows, convert

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Features:
        return self.convert(self.rows[index])


def load_batches(
    dataset: Converted, batches: Sequence[list[int]], collate: Callable[[list[Features]], Batch]
) -> Iterator[Batch]:
    """The typed batches of the given rows, on the device, prepared a little ahead by a thread."""
    loader = DataLoader(
        dataset, batch_sampler=batches, collate_fn=lambda rows: collate(rows).to_list(), places=paddle.CPUPlace()
    )
    for arrays in loader:
        yield Batch.from_list(arrays).pin_memory().to(paddle.get_device())


def create_data_loader(dataset: Any, tokenizer: Any, args: Any, mode: str) -> tuple[Any, DataLoader]:
    """The converted dataset and its loader. `args` has `max_seq_len`, `max_target_len` and `batch_size`."""
    lengths = {"max_seq_len": args.max_seq_len, "max_target_len": args.max_target_len}
    convert = partial(convert_example, tokenizer=tokenizer, mode=mode, **lengths)
    dataset = dataset.map(convert, lazy=True) if hasattr(dataset, "map") else Converted(dataset, convert)
    if mode == "train":
        sampler = DistributedBatchSampler(dataset, args.batch_size, shuffle=True)
    else:
        sampler = BatchSampler(dataset, batch_size=max(1, args.batch_size // 2))
    collate = partial(batchify_fn, pad_val=tokenizer.pad_token_id, mode=mode)
    return dataset, DataLoader(dataset, batch_sampler=sampler, collate_fn=collate)
