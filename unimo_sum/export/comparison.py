"""An export beside its checkpoint, on the same texts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median_high

from unimo_sum.data.articles import Text, articles_of
from unimo_sum.metrics.rouge import rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.summary import Summary

Summarize = Callable[..., list[Summary]]  # as `Summarizer.summarize`
SCORE_TOLERANCE = 0.01  # fp32 rounding moves a score a hundred times less


@dataclass(frozen=True)
class Comparison:
    rows: int
    same: int
    rouge_l: float  # of the export's summaries against the checkpoint's
    score_gap: float  # the median
    checkpoint_speed: float  # documents a second
    export_speed: float

    def __str__(self) -> str:
        return (
            f"Agreement with the checkpoint: {self.same} of {self.rows} summaries are the same, "
            f"ROUGE-L {self.rouge_l:.1f} between the two, median score difference {self.score_gap:.4f}.\n"
            f"Speed: {self.export_speed:.2f} documents/s, against the checkpoint's {self.checkpoint_speed:.2f} "
            f"({self.export_speed / self.checkpoint_speed:.2f}×)."
        )


def compare(checkpoint: Summarize, exported: Summarize, texts: Sequence[Text]) -> Comparison:
    """How far two ways of summarizing `texts` agree, and how fast each is."""
    results, speeds = [], []
    for summarize in (checkpoint, exported):
        started = time.perf_counter()
        results.append(summarize(texts, extractive=False))
        speeds.append(len(texts) / (time.perf_counter() - started))
    pairs = list(zip(*results, strict=True))
    unit = choose_unit([article.text for article in articles_of(texts)])
    overlaps = [
        a.text == b.text or rouge(split_units(a.text, unit), split_units(b.text, unit)).rouge_l for a, b in pairs
    ]
    gap = median_high(abs(a.score - b.score) for a, b in pairs)
    return Comparison(
        len(pairs), sum(a.text == b.text for a, b in pairs), 100 * sum(overlaps) / len(pairs), gap, *speeds
    )
