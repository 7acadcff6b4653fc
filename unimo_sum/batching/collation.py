"""Examples into rows: padded on either side, to a fixed length or a multiple, packed or not."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unimo_sum.batching.batch import IGNORE_INDEX, Batch
from unimo_sum.batching.examples import Features
from unimo_sum.batching.packing import get_unpad_data, pack, prefix_mask
from unimo_sum.settings import BatchSettings
from unimo_sum.tokenizer.layout import HIDDEN

PADDING_SCORE = -1e9  # PaddleNLP's value; the network makes its own masks, which fit fp16
PLAIN = BatchSettings()


def pad(rows: Sequence[np.ndarray], length: int, value: int, side: str) -> np.ndarray:
    """Pad the last axis, and stack the rows just before it: [length] to [rows, length], [3, length] to [3, rows, …]."""
    padded = np.full((*rows[0].shape[:-1], len(rows), length), value, np.int64)
    for index, row in enumerate(rows):
        start = length - row.shape[-1] if side == "left" else 0
        padded[..., index, start : start + row.shape[-1]] = row
    return padded


def aligned_labels(example: Features) -> np.ndarray:
    labels = np.full(len(example["input_ids"]), IGNORE_INDEX)
    labels[example.get("masked_positions", [])] = example.get("labels", [])
    return labels


def collate(examples: Sequence[Features], pad_id: int, settings: BatchSettings = PLAIN, max_length: int = 0) -> Batch:
    lengths = [len(example["input_ids"]) for example in examples]
    rows = pack(lengths, max_length) if settings.packing else [[index] for index in range(len(examples))]
    length = max_length if settings.pad_to_max_length else max(sum(lengths[index] for index in row) for row in rows)
    length += -length % settings.pad_to_multiple_of

    def lay_out(parts: Sequence[Any], value: int) -> np.ndarray:
        joined = [np.concatenate([parts[index] for index in row], axis=-1) for row in rows]
        return pad(joined, length, value, settings.padding_side)

    segment_of = {index: segment for row in rows for segment, index in enumerate(row, 1)}
    segment_ids = lay_out([np.full(size, segment_of[index]) for index, size in enumerate(lengths)], 0)
    labels = lay_out([aligned_labels(example) for example in examples], IGNORE_INDEX)
    token_indices, cu_seqlens, _ = get_unpad_data(segment_ids)
    in_order = [examples[index] for row in rows for index in row]
    return Batch.of(
        input_ids=lay_out([example["input_ids"] for example in examples], pad_id),
        segment_ids=segment_ids,
        token_type_ids=lay_out([example["token_type_ids"] for example in examples], 0),
        position_ids=lay_out([example["position_ids"] for example in examples], 0),
        labels=labels,
        token_indices=token_indices,
        masked_positions=np.flatnonzero(labels != IGNORE_INDEX),
        cu_seqlens=cu_seqlens,
        source_lengths=[list(example["token_type_ids"]).count(0) for example in in_order],
        **(collate_copies(in_order) if "copy_cues" in in_order[0] else {}),
    )


def collate_copies(examples: Sequence[Features]) -> dict[str, np.ndarray]:
    longest = max(example["copy_cues"].shape[1] for example in examples)
    cues, answers = [], []
    for example in examples:
        missing = longest - example["copy_cues"].shape[1]
        cues.append(np.pad(example["copy_cues"], [(0, 0), (0, missing), (0, 0)]))
        answers.append(np.insert(example["copy_answers"], [-1] * missing, False, axis=1))
    return {"copy_cues": np.concatenate(cues), "copy_answers": np.concatenate(answers)}


def batchify_fn(batch_examples: Sequence[Features], pad_val: int, mode: str) -> tuple[np.ndarray, ...]:
    """The left-padded batch as stock `UNIMOLMHeadModel` takes it, with its [rows, 1, length, length] mask."""
    batch = collate(batch_examples, pad_val)
    real = batch.segment_ids > 0
    mask = np.where(prefix_mask(batch.segment_ids, batch.token_type_ids), np.float32(0), np.float32(HIDDEN))
    mask[~(real[:, :, None] & real[:, None, :])] = PADDING_SCORE
    inputs = batch.input_ids, batch.token_type_ids, batch.position_ids, mask[:, None]
    if mode == "test":
        return inputs
    return *inputs, batch.masked_positions, batch.labels.ravel()[batch.masked_positions]
