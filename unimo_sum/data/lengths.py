"""Length limits that suit a data set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

COVERED = 99  # percent of the rows that the limits leave whole
SHORTEST = 5  # percent of the titles that may be shorter than min_dec_len
FLOOR = 0.6  # of the median title: where titles are all alike, a higher min_dec_len pads a headline that is whole
SLACK, LEAST_SLACK = 0.25, 4  # beyond the longest titles: a model's wording may be longer, and must have room to end
MARKS = 2  # around a source, and around a summary
Counts = Sequence[int] | np.ndarray


@dataclass(frozen=True)
class Limits:
    max_seq_len: int
    max_target_len: int
    max_dec_len: int
    min_dec_len: int


def percentile(counts: Counts, percent: float) -> int:
    """The least count that at least `percent` of them do not exceed."""
    return int(np.percentile(counts, percent, method="inverted_cdf"))


def suggest_lengths(source_tokens: Counts, title_tokens: Counts, positions: int = 512) -> Limits:
    """Limits that fit nearly every row into a model of so many positions. The counts leave out the marks."""
    # However long the titles, half the positions stay with the source.
    title = max(1, min(percentile(title_tokens, COVERED), positions // 2 - MARKS))
    together = percentile(source_tokens, COVERED) + title + 2 * MARKS
    longest = min(title + max(LEAST_SLACK, math.ceil(SLACK * title)), max(title, positions // 2 - 1))
    return Limits(
        max_seq_len=min(8 * math.ceil(together / 8), positions),  # a GPU's fused attention wants a multiple of 8
        max_target_len=title + MARKS,
        max_dec_len=longest + 1,  # the end mark takes a step too
        min_dec_len=min(percentile(title_tokens, SHORTEST), round(FLOOR * percentile(title_tokens, 50)), title),
    )


def share_over(counts: Counts, limit: int) -> float:
    return float(np.mean(np.asarray(counts) > limit))
