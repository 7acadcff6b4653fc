"""Write results as they come, say what went wrong with how many, and score those that have references."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from unimo_sum.data.records import Record
from unimo_sum.data.writing import write_predictions
from unimo_sum.prediction.streaming import Result
from unimo_sum.summarizer import Plan, Summary

if TYPE_CHECKING:
    from unimo_sum.metrics.report import Report

logger = logging.getLogger(__name__)
EMPTY, SHORTENED, UNFINISHED = "empty source", "source shortened", "unfinished"
KEPT = {"truncate": "their opening", "select": "their opening and most central sentences"}


def warnings_of(summary: Summary) -> list[str]:
    found = {EMPTY: summary == Summary(), SHORTENED: summary.truncated, UNFINISHED: not summary.finished}
    unsupported = [f"not in the source: {text}" for text in summary.unsupported]
    return [warning for warning, holds in found.items() if holds] + unsupported


def deliver(results: Iterable[Result], path: str, plan: Plan, metric_unit: str | None) -> "Report | None":
    counts: Counter[str] = Counter()
    scored: list[tuple[str, tuple[str, ...], str, bool]] = []

    def described(record: Record, summary: Summary) -> tuple[Record, dict[str, Any]]:
        warnings = warnings_of(summary)
        counts.update(["rows", *{EMPTY, SHORTENED, UNFINISHED}.intersection(warnings)])
        if record.references:
            scored.append((summary.text, record.references, record.source, summary.finished))
        added = {"prediction": summary.text, "score": round(summary.score, 4), "finished": summary.finished}
        candidates = {"candidates": list(summary.candidates)} if plan.decoding.num_candidates > 1 else {}
        return record, added | {"warnings": warnings} | candidates

    write_predictions(path, (described(*result) for result in results))
    notes = {
        EMPTY: "have no source text, and got an empty summary.",
        SHORTENED: f"did not fit --max_seq_len {plan.lengths.max_seq_len}, and were shortened to "
        f"{KEPT[plan.lengths.long_source]}.",
        UNFINISHED: f"got a summary that was stopped by --max_dec_len {plan.decoding.max_dec_len} or another limit.",
    }
    for warning, note in notes.items():
        if counts[warning]:
            logger.warning("%d of %d rows %s", counts[warning], counts["rows"], note)
    if not scored:
        return None
    from unimo_sum.metrics.report import build_report

    scored += [("", (), "", True)] * (counts["rows"] - len(scored))  # the report counts those that it leaves out
    texts, references, sources, finished = zip(*scored, strict=True)
    return build_report(texts, references, sources=sources, finished=finished, unit=metric_unit)
