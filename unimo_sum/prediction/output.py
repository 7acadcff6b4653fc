"""Write results as they come, say what went wrong with how many, and score those that have references."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from unimo_sum.data.readers.streams import suffix_of
from unimo_sum.data.records import Record
from unimo_sum.data.writing import write_predictions
from unimo_sum.prediction.row_warnings import (
    EMPTY,
    SHORTENED,
    UNFINISHED,
    UNSUPPORTED,
    in_plain_words,
)
from unimo_sum.prediction.streaming import Result
from unimo_sum.summarizer import Plan, Summary
from unimo_sum.summary import NO_KEYWORDS, NO_PREFIX, SHORT
from unimo_sum.text.scripts import has_han
from unimo_sum.text.tokenizer.windows import MOST_TOKENS

if TYPE_CHECKING:
    from unimo_sum.metrics.report import Report

logger = logging.getLogger(__name__)
KEPT = {"truncate": " to their opening", "select": " to their opening and most central sentences"}
LANGUAGE_WITHIN = 200  # rows


def warnings_of(summary: Summary) -> list[str]:
    found = {EMPTY: summary == Summary(), SHORTENED: summary.truncated, UNFINISHED: not summary.finished}
    unsupported = [UNSUPPORTED + text for text in summary.unsupported]
    return [*(warning for warning, holds in found.items() if holds), *summary.notes, *unsupported]


def added_columns(summary: Summary, num_candidates: int) -> dict[str, Any]:
    added = {"prediction": summary.text, "score": round(summary.score, 4), "finished": summary.finished}
    candidates = {"candidates": list(summary.candidates)} if num_candidates > 1 else {}
    return added | {"warnings": warnings_of(summary)} | candidates


def workbook_columns(summary: Summary, num_candidates: int, chinese: bool) -> dict[str, Any]:
    """The added columns for a person to read: each further candidate beside the prediction, and no JSON."""
    further = [*summary.candidates[1:], *[""] * num_candidates]
    beside = {f"candidate_{rank}": further[rank - 2] for rank in range(2, num_candidates + 1)}
    added = {"prediction": summary.text} | beside | added_columns(summary, num_candidates)
    candidates = {"candidates": "\n".join(summary.candidates)} if num_candidates > 1 else {}
    return added | {"warnings": in_plain_words(added["warnings"], chinese)} | candidates


def is_chinese(results: Iterable[Result]) -> bool:
    sources = [record.source for record, _ in results if record.source]
    return 2 * sum(bool(has_han(source)) for source in sources) > len(sources)


def log_counts(counts: Counter[str], plan: Plan) -> None:
    limit = f"--max_dec_len {plan.decoding.max_dec_len}"
    in_windows = plan.lengths.long_source == "windows"
    room = (
        f"the {MOST_TOKENS:,} tokens that windows read" if in_windows else f"--max_seq_len {plan.lengths.max_seq_len}"
    )
    closing = {
        EMPTY: "have no words in their source, and got an empty summary.",
        SHORT: "have a source no longer than a headline, which was returned as it is.",
        SHORTENED: f"did not fit {room}, and were shortened{KEPT.get(plan.lengths.long_source, KEPT['truncate'])}.",
        UNFINISHED: f"got a summary that was stopped by {limit} or another limit.",
        NO_PREFIX: f"have a prefix that does not fit {limit} or --max_chars.",
        NO_KEYWORDS: f"have keywords that do not all fit {limit} or --max_chars.",
    }
    for warning, words in closing.items():
        if counts[warning]:
            logger.warning("%d of %d rows %s", counts[warning], counts["rows"], words)


def deliver(results: Iterable[Result], path: str, plan: Plan, metric_unit: str | None) -> "Report | None":
    """Write the results to `path`, and return their report if any has a reference."""
    counts: Counter[str] = Counter()
    scored: list[tuple[str, tuple[str, ...], str, bool]] = []
    is_workbook, remaining = suffix_of(path) == ".xlsx", iter(results)
    head = list(islice(remaining, LANGUAGE_WITHIN if is_workbook else 0))
    chinese = is_chinese(head)

    def described(record: Record, summary: Summary) -> tuple[Record, dict[str, Any]]:
        counts.update(["rows", *(warning for warning in warnings_of(summary) if not warning.startswith(UNSUPPORTED))])
        if record.references:
            scored.append((summary.text, record.references, record.source, summary.finished))
        wanted = plan.decoding.num_candidates
        return record, workbook_columns(summary, wanted, chinese) if is_workbook else added_columns(summary, wanted)

    write_predictions(path, (described(*result) for result in chain(head, remaining)))
    log_counts(counts, plan)
    if not scored:
        return None
    from unimo_sum.metrics.report import build_report

    scored += [("", (), "", True)] * (counts["rows"] - len(scored))  # the report counts those that it leaves out
    texts, references, sources, finished = zip(*scored, strict=True)
    return build_report(texts, references, sources=sources, finished=finished, unit=metric_unit)
