"""Leaving out pairs whose title says much that the source does not. They teach a model to make things up."""

import re

import numpy as np

from unimo_sum.data.spool import Pairs

UNIT = re.compile(r"[a-z0-9]+|\w")  # a Latin word, a number or a Chinese character


def overlap(source: str, title: str) -> float:
    """The share of the title's characters, or its words if they are Latin, that the source has too."""
    units, known = UNIT.findall(title.lower()), set(UNIT.findall(source.lower()))
    return sum(unit in known for unit in units) / max(len(units), 1)


def well_supported(pairs: Pairs, min_overlap: float) -> Pairs:
    """The pairs with at least that overlap. Where most have less, the task is to reword, and the better half stays."""
    shares = np.zeros(len(pairs), np.float32)
    for (rows, sources), (_, titles) in zip(pairs.scan("content"), pairs.scan("title"), strict=True):
        shares[rows] = list(map(overlap, sources, titles))
    kept = np.zeros(len(pairs), bool)
    for rows in pairs.by_task().values():
        kept[rows] = shares[rows] >= min(np.float32(min_overlap), np.median(shares[rows]))
    return pairs.select(np.flatnonzero(kept))
