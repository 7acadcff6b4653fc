"""The Paddle data loader, which tokenizes rows only as they are needed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import paddle
from paddle.io import BatchSampler, DataLoader, Dataset, DistributedBatchSampler

from unimo_sum.batching.batch import batchify_fn
from unimo_sum.batching.formats.base import Format, convert_example
from unimo_sum.settings import BatchSettings
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import Features


class LazyDataset(Dataset):
    def __init__(self, rows: Any, convert: Callable[[Any], Features]) -> None:
        self.rows, self.convert = rows, convert

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Features:
        return self.convert(self.rows[index])


def create_data_loader(
    dataset: Any,
    tokenizer: Tokenizer | Format,
    args: Any,
    mode: str,
    *,
    batch_sampler: Sequence[list[int]] | None = None,
    settings: BatchSettings | None = None,
) -> tuple[Dataset, DataLoader]:
    """The converted dataset and its loader. `args` has `max_seq_len`, `max_target_len` and `batch_size`.

    `batch_sampler` names the rows of each batch, and `settings` goes to `batchify_fn`. With a model's format, a batch
    is always a dict of all that its network needs.
    """
    if isinstance(tokenizer, Format):
        settings = settings or BatchSettings()
    lengths = {"max_seq_len": args.max_seq_len, "max_target_len": args.max_target_len}
    convert = partial(convert_example, tokenizer=tokenizer, mode=mode, **lengths)
    dataset = dataset.map(convert, lazy=True) if hasattr(dataset, "map") else LazyDataset(dataset, convert)
    if batch_sampler is None and mode == "train":
        batch_sampler = DistributedBatchSampler(dataset, args.batch_size, shuffle=True)
    elif batch_sampler is None:
        batch_sampler = BatchSampler(dataset, batch_size=max(1, args.batch_size // 2))
    collate = partial(
        batchify_fn, pad_val=tokenizer.pad_token_id, mode=mode, settings=settings, max_seq_len=args.max_seq_len
    )
    places = paddle.CPUPlace() if settings else None  # a Batch stays on the host
    return dataset, DataLoader(dataset, batch_sampler=batch_sampler, collate_fn=collate, places=places)
