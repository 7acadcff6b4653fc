"""Standard ROUGE and BLEU over a file: totals, bootstrap intervals and a paired test, all from one table of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Literal, NamedTuple

import numpy as np

from unimo_sum import __version__
from unimo_sum.metrics.bleu import SACREBLEU_TOKENIZERS, bleu, bleu_counts
from unimo_sum.metrics.rouge import rouge, rouge_lsum
from unimo_sum.metrics.units import split_units, summary_sentences

METRICS = {"rouge_1": "ROUGE-1", "rouge_2": "ROUGE-2", "rouge_l": "ROUGE-L", "rouge_lsum": "ROUGE-Lsum", "bleu": "BLEU"}
RESAMPLES = 1000
SEED = 0
SIGNIFICANCE_LEVEL = 0.05
Outcome = Literal["better", "worse", "level"]


@dataclass(frozen=True)
class Estimate:
    """A score in percent and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Estimate):
    """One system less another, and how often chance alone would give a gap as wide."""

    p_value: float

    @property
    def outcome(self) -> Outcome:
        if self.p_value >= SIGNIFICANCE_LEVEL:
            return "level"
        return "better" if self.value > 0 else "worse"


class Comparison(NamedTuple):
    """Two systems' ROUGE-L on the same rows, in percent. `outcome` is ours, and "level" unless the gap is clear."""

    outcome: Outcome
    ours: float
    theirs: float
    rows: int
    p_value: float

    def __str__(self) -> str:
        return f"ROUGE-L {self.ours:.1f} against {self.theirs:.1f} on {self.rows:,} rows, p = {self.p_value:.3f}"


def row_statistics(
    predictions: Sequence[str], references: Sequence[Sequence[str]], unit: str, use_stemmer: bool = False
) -> np.ndarray:
    """[rows, 14]: four ROUGE scores from 0 to 1, against the reference best by ROUGE-1, then the ten BLEU counts."""
    split = partial(split_units, unit=unit, use_stemmer=use_stemmer)
    rouges = []
    for prediction, row in zip(predictions, references, strict=True):
        units = split(prediction)
        scores, closest = max((rouge(units, split(text)), text) for text in row)
        ours, theirs = summary_sentences(prediction), summary_sentences(closest)
        several = len(ours) > 1 or len(theirs) > 1
        rouges.append([*scores, rouge_lsum([*map(split, ours)], [*map(split, theirs)]) if several else scores[2]])
    return np.column_stack([rouges, list(bleu_counts(predictions, references, unit))])


def corpus_scores(sums: np.ndarray, rows: int) -> np.ndarray:
    """The five METRICS, in percent, from the sum of that many rows' statistics."""
    values = sums.tolist()
    return np.array([*(100 * rouge_sum / rows for rouge_sum in values[:4]), bleu(*map(round, values[4:]))])


def total(statistics: np.ndarray) -> np.ndarray:
    return corpus_scores(statistics.sum(axis=0), len(statistics))


def resampled(statistics: np.ndarray) -> np.ndarray:
    """[RESAMPLES, 5]. The fixed seed draws the same rows for every system, which pairs their samples."""
    rows, random = len(statistics), np.random.default_rng(SEED)
    times_drawn = (np.bincount(random.integers(rows, size=rows), minlength=rows) for _ in range(RESAMPLES))
    return np.array([corpus_scores(weighted_sum(times, statistics), rows) for times in times_drawn])


def weighted_sum(weights: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    # Not `@`: waking BLAS's threads for each small product costs more than it saves when the cores are busy.
    return np.einsum("r,rs->s", weights.astype(np.float64), statistics)


def with_intervals(values: np.ndarray, samples: np.ndarray) -> list[list[float]]:
    return np.column_stack([values, *np.percentile(samples, [2.5, 97.5], axis=0)]).tolist()


def estimate(statistics: np.ndarray) -> dict[str, Estimate]:
    figures = with_intervals(total(statistics), resampled(statistics))
    return {metric: Estimate(*figure) for metric, figure in zip(METRICS, figures, strict=True)}


def compare(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Difference]:
    """A paired bootstrap interval, and a two-sided permutation test, which stays valid on a handful of rows."""
    rows, random = len(ours), np.random.default_rng(SEED)
    gap, row_gaps = total(ours) - total(theirs), ours - theirs
    our_sums, their_sums = ours.sum(axis=0), theirs.sum(axis=0)
    as_wide = np.ones(len(METRICS))  # the observed assignment is one of the permutations
    for _ in range(RESAMPLES):
        swapped = weighted_sum(random.integers(2, size=rows), row_gaps)
        by_chance = corpus_scores(our_sums - swapped, rows) - corpus_scores(their_sums + swapped, rows)
        as_wide += np.abs(by_chance) >= np.abs(gap) - 1e-9
    figures = with_intervals(gap, resampled(ours) - resampled(theirs))
    return {
        metric: Difference(value, low, high, count / (RESAMPLES + 1))
        for metric, (value, low, high), count in zip(METRICS, figures, as_wide.tolist(), strict=True)
    }


def signature(
    references: Sequence[Sequence[str]], unit: str, use_stemmer: bool = False, ignore_width: bool = False
) -> str:
    """Every setting that moves a score. Two scores compare only if their signatures and data agree."""
    counts = {len(row) for row in references}
    parts = {
        "unit": f"jieba-{version('jieba')}" if unit == "jieba" else unit,
        "nrefs": counts.pop() if len(counts) == 1 else "var",
        "case": "lc",
        "stem": "porter" if use_stemmer else "no",
        **({"width": "ignored"} if ignore_width else {}),
        "bleu-tok": SACREBLEU_TOKENIZERS[unit],
        "smooth": "exp",
        "bs": RESAMPLES,
        "seed": SEED,
        "version": __version__,
    }
    return "|".join(f"{key}:{value}" for key, value in parts.items())
