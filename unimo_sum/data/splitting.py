"""Choosing among pairs: a dev split that shares no article with training, and the titles that sources support."""

import re

import numpy as np

from unimo_sum.data.similarity import BINS, article_groups, sketch
from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.runtime.progress import show_progress
from unimo_sum.text.folding import fold

UNIT = re.compile(r"[a-z0-9]+|\w")  # a Latin word, a number or a Chinese character


def groups_of(*parts: Pairs) -> list[np.ndarray]:
    """For each part, a label for each row. Rows share one when their sources are copies or near-copies."""
    ends = np.cumsum([len(part) for part in parts])
    sketches = np.empty((ends[-1], BINS), np.uint16)
    with show_progress("Looking for repeated articles", len(sketches)) as progress:
        for part, view in zip(parts, np.split(sketches, ends[:-1]), strict=True):
            for indices, sources in part.scan("content"):
                view[indices] = sketch(sources)
                progress.advance(len(indices))
    return np.split(article_groups(sketches), ends[:-1])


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


def overlap(source: str, title: str) -> float:
    """The share of the title's characters, or its words if they are Latin, that the source has too."""
    units, known = UNIT.findall(fold(title)), set(UNIT.findall(fold(source)))
    return sum(unit in known for unit in units) / max(len(units), 1)


def well_supported(pairs: Pairs, min_overlap: float) -> Pairs:
    """The pairs with at least that overlap. Where most have less, the task is to reword, and the better half stays."""
    shares = np.zeros(len(pairs), np.float32)
    with show_progress("Comparing titles with sources", len(pairs)) as progress:
        for (rows, sources), (_, titles) in zip(pairs.scan("content"), pairs.scan("title"), strict=True):
            shares[rows] = list(map(overlap, sources, titles))
            progress.advance(len(rows))
    kept = np.zeros(len(pairs), bool)
    for rows in pairs.by_task().values():
        kept[rows] = shares[rows] >= min(np.float32(min_overlap), np.median(shares[rows]))
    return pairs.select(np.flatnonzero(kept))
