"""A search for the decoding settings that score best on dev rows: one setting at a time, keeping clear gains."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unimo_sum.data.records import Record
from unimo_sum.metrics.rouge import best_rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.model.folder import SETTINGS_FILE, ModelFolder, write_settings
from unimo_sum.runtime.progress import show_progress
from unimo_sum.settings import DecodingSettings, MetricSettings, RuntimeSettings, pick
from unimo_sum.summarizer import Plan, Summarizer, Summary

logger = logging.getLogger(__name__)
MIN_GAIN = 0.1  # of ROUGE-L


@dataclass(frozen=True)
class Attempt:
    changes: dict[str, Any]
    plan: Plan
    summaries: list[Summary]
    row_scores: np.ndarray  # ROUGE-L, out of 100

    @property
    def rouge_l(self) -> float:
        return float(self.row_scores.mean())


def is_past_chance(gains: np.ndarray) -> bool:
    """On a few dozen rows, one of several tries nearly always wins by luck, so a gain must pass its standard error."""
    return len(gains) > 1 and bool(gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)))


def options_for(current: DecodingSettings) -> dict[str, list[Any]]:
    """The values to try. None makes summaries longer: ROUGE rewards running on, and a reader does not."""
    options: dict[str, list[Any]] = {"no_repeat_ngram_size": [3]}
    if current.width > 1:
        options["length_penalty"] = [0.6, 1.2]
    return options


def tune(
    folder: ModelFolder,
    records: Sequence[Record],
    values: Mapping[str, Any],
    fixed: Collection[str],
    on_summary: Callable[[], object] = lambda: None,
) -> tuple[Attempt, Attempt]:
    """Start from `values` over the model's own settings, leave those named in `fixed`, and store the best.

    Gives the first attempt and the best.
    """
    summarizer = Summarizer.open(folder, pick(RuntimeSettings, values), values)
    plan = summarizer.plan()
    texts, titles = [record.source for record in records], [record.references[0] for record in records]
    unit = pick(MetricSettings, values).metric_unit or choose_unit(titles)
    references = [[split_units(text, unit) for text in record.references] for record in records]

    def attempt(changes: dict[str, Any]) -> Attempt:
        changed = replace(plan, decoding=replace(plan.decoding, **changes))
        with show_progress("Trying settings", len(texts), lines=False) as progress:
            summaries = summarizer.run(texts, changed, progress.after(on_summary))
        rows = zip(summaries, references, strict=True)
        scores = 100 * np.array(
            [best_rouge(split_units(summary.text, unit), wanted).rouge_l for summary, wanted in rows]
        )
        logger.info("ROUGE-L %.2f with %s", scores.mean(), as_flags(changes) or "the present settings")
        return Attempt(changes, changed, summaries, scores)

    first = best = attempt({})
    for name, options in options_for(plan.decoding).items():
        for value in options:
            if name not in fixed and value != getattr(plan.decoding, name):
                tried = attempt(best.changes | {name: value})
                better = tried.rouge_l > best.rouge_l + MIN_GAIN
                if better and is_past_chance(tried.row_scores - best.row_scores):
                    best = tried
    write_settings(folder.path, plan.lengths, best.plan.decoding)
    logger.info("Stored in %s: %s", folder.path / SETTINGS_FILE, as_flags(best.changes) or "the same settings")
    return first, best


def as_flags(values: dict[str, Any]) -> str:
    return " ".join(f"--{name} {value}" for name, value in values.items())
