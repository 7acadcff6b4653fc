"""Index arrays that move real tokens, stored one example after another, into the shapes that attention needs."""

from collections.abc import Sequence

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
