"""Several examples in a row. Segment ids number the examples of a row from 1, and mark padding with 0."""

from collections.abc import Sequence

import numpy as np


def pack(lengths: Sequence[int], capacity: int) -> list[list[int]]:
    """The examples of each row: longest first, each into the first row that has room."""
    rows: list[list[int]] = []
    for example in sorted(range(len(lengths)), key=lambda example: -lengths[example]):
        row = next((row for row in rows if sum(lengths[other] for other in row) + lengths[example] <= capacity), None)
        if row is None:
            rows.append([example])
        else:
            row.append(example)
    return rows


def get_seqlens_in_batch(segment_ids: np.ndarray) -> np.ndarray:
    """The length of every example, row after row."""
    counts = np.concatenate([np.bincount(row)[1:] for row in np.asarray(segment_ids)])
    return counts[counts > 0].astype(np.int32)


def get_unpad_data(segment_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The flat indices of the real tokens, where each example starts among them, and the longest length."""
    lengths = get_seqlens_in_batch(segment_ids)
    return np.flatnonzero(np.asarray(segment_ids)), np.cumsum([0, *lengths], dtype=np.int32), int(lengths.max())
