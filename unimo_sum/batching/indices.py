"""Index arrays: which examples share a row or a lane, and where their real tokens lie among the padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Lengths = Sequence[int] | np.ndarray


def starts_of(lengths: Lengths) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def ranges(starts: Lengths, lengths: Lengths) -> np.ndarray:
    return np.concatenate([np.arange(start, start + length) for start, length in zip(starts, lengths, strict=True)])


def balanced(lengths: Lengths, most: int) -> list[np.ndarray]:
    """The indices of `lengths`, dealt longest first into at most so many shares of about the same sum."""
    sizes = np.asarray(lengths)
    totals, owners = np.zeros(min(most, len(sizes))), np.zeros(len(sizes), int)
    for index in np.argsort(-sizes, kind="stable"):
        owners[index] = totals.argmin()
        totals[owners[index]] += sizes[index]
    return [np.flatnonzero(owners == owner) for owner in range(len(totals))]


def padded_rows(lengths: Lengths, multiple: int = 1, shortest: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The token for each place of [examples, longest], padding repeating the last, and each token's flat place."""
    sizes = np.asarray(lengths, np.int64)[:, None]
    longest = max(sizes.max(), shortest)
    places = np.arange(longest + -longest % multiple)
    return starts_of(lengths)[:, None] + np.minimum(places, sizes - 1), np.flatnonzero(places < sizes)


def stacked(rows: Sequence[np.ndarray], filler: float) -> np.ndarray:
    """[rows, longest], filled on the right."""
    sizes = np.fromiter(map(len, rows), int)
    table = np.full((len(rows), sizes.max()), filler, rows[0].dtype)
    table[np.arange(table.shape[1]) < sizes[:, None]] = np.concatenate(rows)
    return table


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
    """The length of every example, row after row. Segment ids number a row's examples from 1, and padding is 0."""
    counts = np.concatenate([np.bincount(row)[1:] for row in np.asarray(segment_ids)])
    return counts[counts > 0].astype(np.int32)


class Unpadded(NamedTuple):
    indices: np.ndarray  # of the real tokens in the flattened rows
    bounds: np.ndarray  # where each example starts among them, and where the last ends
    longest: int


def get_unpad_data(segment_ids: np.ndarray) -> Unpadded:
    lengths = get_seqlens_in_batch(segment_ids)
    return Unpadded(np.flatnonzero(segment_ids), np.cumsum([0, *lengths], dtype=np.int32), int(lengths.max()))
