"""Write results as they come, name the rows that have a warning, and score those that have references."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING, Any

from unimo_sum.data.fields import FILE, LONE_SOURCE, PREDICTION
from unimo_sum.data.readers.streams import suffix_of
from unimo_sum.data.readers.workbook import SheetRow
from unimo_sum.data.records import Record
from unimo_sum.data.writing import write_predictions
from unimo_sum.prediction.row_warnings import UNSUPPORTED, WORDS, in_plain_words, warnings_of
from unimo_sum.prediction.streaming import Result
from unimo_sum.summarizer import Plan, Summary
from unimo_sum.summary import SHORT
from unimo_sum.text.scripts import are_chinese

if TYPE_CHECKING:
    from unimo_sum.metrics.report import Report

logger = logging.getLogger(__name__)
LANGUAGE_WITHIN = 200  # rows
RowName = int | str


def added_columns(summary: Summary, warnings: list[str], num_candidates: int) -> dict[str, Any]:
    is_written = summary.text and SHORT not in summary.notes  # else its 0.0 would sort as the best score
    score = round(summary.score, 4) if is_written else None
    added = {PREDICTION: summary.text, "score": score, "finished": summary.finished, "warnings": warnings}
    return added | ({"candidates": list(summary.candidates)} if num_candidates > 1 else {})


def workbook_columns(summary: Summary, warnings: list[str], num_candidates: int, chinese: bool) -> dict[str, Any]:
    """The added columns for a person to read: each further candidate beside the prediction, and no JSON."""
    further = [*summary.candidates[1:], *[""] * num_candidates]
    beside = {f"candidate_{rank}": further[rank - 2] for rank in range(2, num_candidates + 1)}
    sentences = [in_plain_words(warning, chinese) for warning in warnings]
    added = {PREDICTION: summary.text} | beside | added_columns(summary, sentences, num_candidates)
    return {name: "\n".join(value) if isinstance(value, list) else value for name, value in added.items()}


def row_name(record: Record, place: int) -> RowName:
    """What a user finds the row by: its number in a sheet, its file in a folder, or else its place in the output."""
    if isinstance(record.row, SheetRow):
        return record.number
    return str(record.row[FILE]) if list(islice(record.row, 2)) == [FILE, LONE_SOURCE] else place


def listed(rows: Sequence[RowName]) -> str:
    """The rows as "2, 5-9"."""
    runs = groupby(enumerate(rows), lambda item: item[1] - item[0] if isinstance(item[1], int) else item)
    names = ([row for _, row in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in names)


def deliver(results: Iterable[Result], path: str, plan: Plan, metric_unit: str | None) -> "Report | None":
    """Write the results to `path`, and return their report if any has a reference."""
    warned: dict[str, list[RowName]] = defaultdict(list)
    scored: list[tuple[str, tuple[str, ...], str, bool]] = []
    is_workbook, remaining, rows, decoding = suffix_of(path) == ".xlsx", iter(results), 0, plan.decoding
    head = list(islice(remaining, LANGUAGE_WITHIN if is_workbook else 0))
    chinese = are_chinese([record.source for record, _ in head if record.source])

    def described(record: Record, summary: Summary) -> tuple[Record, dict[str, Any]]:
        nonlocal rows
        rows += 1
        warnings = warnings_of(record, summary, [decoding.prefix, *decoding.keywords])
        for warning in warnings:
            if UNSUPPORTED.fullmatch(warning):
                logger.warning("Row %s: %s", row_name(record, rows), warning)
            else:
                warned[warning].append(row_name(record, rows))
        if record.references:
            scored.append((summary.text, record.references, record.source, summary.finished))
        if is_workbook:
            return record, workbook_columns(summary, warnings, decoding.num_candidates, chinese)
        return record, added_columns(summary, warnings, decoding.num_candidates)

    write_predictions(path, (described(*result) for result in chain(head, remaining)))
    for warning, names in warned.items():
        noun = "rows" if names[1:] else "row"
        logger.warning("%d of %d rows %s: %s %s.", len(names), rows, WORDS[warning].on_stderr, noun, listed(names))
    if not scored:
        return None
    from unimo_sum.metrics.report import build_report

    scored += [("", (), "", True)] * (rows - len(scored))  # the report counts those that it leaves out
    texts, references, sources, finished = zip(*scored, strict=True)
    return build_report(texts, references, sources=sources, finished=finished, unit=metric_unit)
