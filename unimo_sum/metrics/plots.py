"""The numbers behind the HTML page's plots. The template draws them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_LENGTH_BINS = 14
MOST_SOURCE_GROUPS = 5
FEWEST_ROWS_IN_GROUP = 5


class BarChart(NamedTuple):
    labels: list[str]
    series: dict[str, list[float]]  # a bar for each label

    @property
    def ticks(self) -> list[float]:
        return ticks_up_to(max(max(bars) for bars in self.series.values()))


def ticks_up_to(highest: float) -> list[float]:
    """At most six round numbers, from 0 to `highest` or just past it."""
    step = next(step for step in (0.2, 0.5, 1, 2, 5, 10, 20, 25) if highest <= 5 * step)
    return [round(step * index, 1) for index in range(max(math.ceil(highest / step), 1) + 1)]


def length_chart(lengths: dict[str, Sequence[int]]) -> BarChart:
    """The percentage of each series in each range of lengths. The last range is open, to take in outliers."""
    low, high = (int(end) for end in np.percentile(np.concatenate(list(lengths.values())), [0, 99]))
    width = math.ceil((high - low + 1) / MOST_LENGTH_BINS)
    starts = list(range(low, high + 1, width))
    series = {
        name: (100 * np.histogram(values, [*starts, math.inf])[0] / len(values)).tolist()
        for name, values in lengths.items()
    }
    return BarChart([*map(str, starts[:-1]), f"{starts[-1]}+"], series)


def source_length_chart(lengths: Sequence[int], scores: Sequence[float]) -> BarChart:
    """The mean score of about equally large groups of rows. Sources of one length stay together."""
    sizes, values = np.array(lengths), np.array(scores)
    count = min(max(len(sizes) // FEWEST_ROWS_IN_GROUP, 1), MOST_SOURCE_GROUPS)
    group_of = np.searchsorted(np.quantile(sizes, np.arange(1, count) / count), sizes)
    groups = [group_of == group for group in np.unique(group_of)]
    labels = [f"{sizes[rows].min()}–{sizes[rows].max()}" for rows in groups]
    return BarChart(labels, {"predictions": [float(values[rows].mean()) for rows in groups]})
