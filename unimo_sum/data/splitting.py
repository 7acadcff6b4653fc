"""Rows that are the same article: keeping them on one side of a split, and counting them across one."""

import numpy as np

from unimo_sum.data.similarity import BINS, article_groups, sketch
from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError


def groups_of(*parts: Pairs) -> list[np.ndarray]:
    """For each part, a label for each row. Rows share one when their sources are copies or near-copies."""
    ends = np.cumsum([len(part) for part in parts])
    sketches = np.empty((ends[-1], BINS), np.uint16)
    for part, view in zip(parts, np.split(sketches, ends[:-1]), strict=True):
        for indices, sources in part.scan("content"):
            view[indices] = sketch(sources)
    return np.split(article_groups(sketches), ends[:-1])


def count_shared(train: Pairs, dev: Pairs) -> int:
    """How many rows of `dev` have their source, or a near-copy of it, in `train`."""
    in_train, in_dev = groups_of(train, dev)
    return int(np.isin(in_dev, in_train).sum())


def hold_out(pairs: Pairs, fraction: float, seed: int) -> tuple[Pairs, Pairs]:
    """Split into train and dev, each in the file's order and neither empty."""
    (groups,) = groups_of(pairs)
    sizes = np.bincount(groups)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    if len(order) < 2:
        raise UserError("--eval_fraction needs at least two different articles. Add rows, or give --eval_file.")
    wanted = max(1, round(fraction * len(pairs)))
    # An article with more reprints than dev has rows would be all of dev, so those come last.
    order = order[np.argsort(sizes[order] > wanted, kind="stable")]
    count = int(np.abs(np.cumsum(sizes[order[:-1]]) - wanted).argmin()) + 1
    is_dev = np.isin(groups, order[:count])
    return pairs.select(np.flatnonzero(~is_dev)), pairs.select(np.flatnonzero(is_dev))
