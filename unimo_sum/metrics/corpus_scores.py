"""Standard ROUGE and BLEU over a file: totals, bootstrap intervals and a paired test, all from one table of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Literal, NamedTuple

import numpy as np
from sacrebleu import BLEU

from unimo_sum import __version__
from unimo_sum.metrics.rouge import rouge, rouge_lsum
from unimo_sum.metrics.units import split_units, summary_sentences
from unimo_sum.text.folding import fold

METRICS = {"rouge_1": "ROUGE-1", "rouge_2": "ROUGE-2", "rouge_l": "ROUGE-L", "rouge_lsum": "ROUGE-Lsum", "bleu": "BLEU"}
SACREBLEU_TOKENIZERS = {"char": "char", "word": "13a", "mixed": "zh", "jieba": "none"}
RESAMPLES = 1000
SEED = 0
SIGNIFICANCE_LEVEL = 0.05
Outcome = Literal["better", "worse", "level"]


class Tallies(NamedTuple):
    """What each row adds to a system's totals, so that it is counted once however often it is resampled."""

    rouge: np.ndarray  # [rows, 4]: the ROUGE scores of METRICS, from 0 to 1
    bleu: np.ndarray  # [rows, 10]: BleuCounts

    def of_rows(self, rows: Sequence[int]) -> "Tallies":
        return Tallies(self.rouge[rows], self.bleu[rows])

    def plus(self, other: "Tallies", sign: int = 1) -> "Tallies":
        return Tallies(self.rouge + sign * other.rouge, self.bleu + sign * other.bleu)


class BleuCounts(NamedTuple):
    length: int
    reference_length: int
    matches_1: int
    matches_2: int
    matches_3: int
    matches_4: int
    ngrams_1: int
    ngrams_2: int
    ngrams_3: int
    ngrams_4: int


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


def tally(
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    unit: str,
    use_stemmer: bool = False,
    ignore_width: bool = True,
) -> Tallies:
    """Each row's ROUGE against the reference that is best by ROUGE-1, and its BLEU counts against all of them."""
    split = partial(split_units, unit=unit, use_stemmer=use_stemmer, ignore_width=ignore_width)
    scorer = BLEU(lowercase=True, tokenize=SACREBLEU_TOKENIZERS[unit], effective_order=True)

    def for_bleu(text: str) -> str:
        if unit == "jieba":
            return " ".join(split(text, use_stemmer=False))
        return fold(text) if ignore_width else text

    rouges, counts = [], []
    for prediction, row in zip(predictions, references, strict=True):
        units = split(prediction)
        scores, closest = max((rouge(units, split(text)), text) for text in row)
        ours, theirs = summary_sentences(prediction), summary_sentences(closest)
        several = len(ours) > 1 or len(theirs) > 1
        rouges.append([*scores, rouge_lsum([*map(split, ours)], [*map(split, theirs)]) if several else scores.rouge_l])
        found = scorer.sentence_score(for_bleu(prediction), [*map(for_bleu, row)])
        counts.append(BleuCounts(found.sys_len, found.ref_len, *found.counts, *found.totals))
    return Tallies(np.array(rouges), np.array(counts, dtype=np.float64))


@lru_cache(2**12)  # a system's resamples are scored again for each comparison
def bleu(counts: BleuCounts) -> float:
    """sacreBLEU's corpus BLEU-4 in percent, from the counts of all rows together."""
    matches = [counts.matches_1, counts.matches_2, counts.matches_3, counts.matches_4]
    ngrams = [counts.ngrams_1, counts.ngrams_2, counts.ngrams_3, counts.ngrams_4]
    return BLEU.compute_bleu(matches, ngrams, counts.length, counts.reference_length, smooth_method="exp").score


def summed(tallies: Tallies, times: np.ndarray) -> Tallies:
    """One row: the sum of all, each counted so many times."""
    # Not `@`: waking BLAS's threads for each small product costs more than it saves when the cores are busy.
    return Tallies(*(np.einsum("r,rs->s", times.astype(np.float64), table) for table in tallies))


def scores_of(sums: Tallies, rows: int) -> np.ndarray:
    """The five METRICS in percent, from the sums of that many rows."""
    return np.append(100 * sums.rouge / rows, bleu(BleuCounts(*map(round, sums.bleu.tolist()))))


def total(tallies: Tallies) -> np.ndarray:
    rows = len(tallies.rouge)
    return scores_of(summed(tallies, np.ones(rows)), rows)


def resampled(tallies: Tallies) -> np.ndarray:
    """The METRICS of each resample. The fixed seed draws the same rows for every system, which pairs their samples."""
    rows, random = len(tallies.rouge), np.random.default_rng(SEED)
    times_drawn = (np.bincount(random.integers(rows, size=rows), minlength=rows) for _ in range(RESAMPLES))
    return np.array([scores_of(summed(tallies, times), rows) for times in times_drawn])


def with_intervals(values: np.ndarray, samples: np.ndarray) -> list[list[float]]:
    return np.column_stack([values, *np.percentile(samples, [2.5, 97.5], axis=0)]).tolist()


def estimate(tallies: Tallies) -> dict[str, Estimate]:
    figures = with_intervals(total(tallies), resampled(tallies))
    return {metric: Estimate(*figure) for metric, figure in zip(METRICS, figures, strict=True)}


def compare(ours: Tallies, theirs: Tallies) -> dict[str, Difference]:
    """Our gain, with a paired bootstrap interval and a two-sided permutation test, which holds on a handful of rows."""
    rows, random = len(ours.rouge), np.random.default_rng(SEED)
    gap, row_gaps = total(ours) - total(theirs), ours.plus(theirs, -1)
    our_sums, their_sums = summed(ours, np.ones(rows)), summed(theirs, np.ones(rows))
    as_wide = np.ones(len(METRICS))  # the observed assignment is one of the permutations
    for _ in range(RESAMPLES):
        swapped = summed(row_gaps, random.integers(2, size=rows))
        by_chance = scores_of(our_sums.plus(swapped, -1), rows) - scores_of(their_sums.plus(swapped), rows)
        as_wide += np.abs(by_chance) >= np.abs(gap) - 1e-9
    figures = with_intervals(gap, resampled(ours) - resampled(theirs))
    return {
        metric: Difference(value, low, high, count / (RESAMPLES + 1))
        for metric, (value, low, high), count in zip(METRICS, figures, as_wide.tolist(), strict=True)
    }


def signature(
    references: Sequence[Sequence[str]], unit: str, use_stemmer: bool = False, ignore_width: bool = True
) -> str:
    """Every setting that moves a score. Two scores compare only if their signatures and data agree."""
    counts = {len(row) for row in references}
    parts = {
        "unit": f"jieba-{version('jieba')}" if unit == "jieba" else unit,
        "nrefs": counts.pop() if len(counts) == 1 else "var",
        "case": "lc",
        "stem": "porter" if use_stemmer else "no",
        "width": "ignored" if ignore_width else "counts",
        "bleu-tok": SACREBLEU_TOKENIZERS[unit],
        "smooth": "exp",
        "bs": RESAMPLES,
        "seed": SEED,
        "version": __version__,
    }
    return "|".join(f"{key}:{value}" for key, value in parts.items())
