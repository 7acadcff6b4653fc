"""A search for the decoding settings that score best on dev rows: one setting at a time, keeping each gain."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from unimo_sum.metrics.rouge import best_rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.progress import show_progress
from unimo_sum.settings import DecodingSettings
from unimo_sum.summarizer import Summarizer
from unimo_sum.text.files.records import Record

logger = logging.getLogger(__name__)
MIN_GAIN = 0.1  # of ROUGE-L; less is noise, and the settings stay as they were


@dataclass(frozen=True)
class Tuned:
    settings: DecodingSettings
    changes: dict[str, Any]
    before: float
    after: float


def options_for(current: DecodingSettings, title_tokens: Sequence[int]) -> dict[str, list[Any]]:
    ordered = sorted(title_tokens)
    shortest = [min(ordered[len(ordered) * percent // 100], current.max_dec_len - 1) for percent in (10, 30, 50)]
    options: dict[str, list[Any]] = {"min_dec_len": shortest, "no_repeat_ngram_size": [2, 3]}
    if current.width > 1:
        options |= {"length_penalty": [0.6, 1.2, 2.0], "select": ["score", "consensus"]}
    return options


def tune(
    summarizer: Summarizer,
    records: Sequence[Record],
    title_tokens: Sequence[int],
    fixed: Collection[str],
    unit: str | None,
) -> Tuned:
    plan, texts = summarizer.plan(), [record.source for record in records]
    counted = unit or choose_unit(record.references[0] for record in records)
    references = [[split_units(text, counted) for text in record.references] for record in records]

    def score(changes: dict[str, Any]) -> float:
        with show_progress("Trying settings", len(texts), lines=False) as progress:
            summaries = summarizer.run(
                texts, replace(plan, decoding=replace(plan.decoding, **changes)), progress.advance
            )
        rows = zip(summaries, references, strict=True)
        result = 100 * fmean(best_rouge(split_units(summary.text, counted), wanted)[2] for summary, wanted in rows)
        logger.info("ROUGE-L %.2f with %s", result, as_flags(changes) or "the present settings")
        return result

    best: dict[str, Any] = {}
    before = after = score(best)
    for name, values in options_for(plan.decoding, title_tokens).items():
        for value in dict.fromkeys(values) if name not in fixed else ():
            if value != getattr(plan.decoding, name) and (result := score(best | {name: value})) >= after + MIN_GAIN:
                best, after = best | {name: value}, result
    return Tuned(replace(plan.decoding, **best), best, before, after)


def as_flags(values: dict[str, Any]) -> str:
    return " ".join(f"--{name} {value}" for name, value in values.items())
