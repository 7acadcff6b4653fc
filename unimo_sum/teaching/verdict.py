"""What a run says of its teacher: a line on the card, and how the student compares with it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from unimo_sum.data.spool import Pairs
from unimo_sum.metrics.report import Report, build_report, compare_systems
from unimo_sum.model.card import as_text
from unimo_sum.settings import MetricSettings, RuntimeSettings, pick
from unimo_sum.summarizer import Summarizer
from unimo_sum.teaching.lessons import Taught

ROWS_TIMED = 64
OUTCOMES = {
    "better": "the student is nearer to them",
    "level": "neither is clearly nearer to them",
    "worse": "the teacher is nearer to them",
}


def card_line(taught: Taught, pairs: Pairs) -> str:
    """It names no folder and no address, as the card may be published."""
    path = Path(taught.name)
    name = path.name if path.is_absolute() or path.is_dir() else taught.name
    written = int(taught.are_written(pairs).sum())
    return (
        f"- Teacher: {as_text(name)}{', at an endpoint' if taught.at_endpoint else ''}. {written:,} of the "
        f"{len(pairs):,} training titles are model-written, by it. Its terms of use may apply to this model"
    )


def against_the_teacher(taught: Taught, report: Report, student: str, values: Mapping[str, Any]) -> Iterator[str]:
    """The lines of the verdict. `report` is the student's on the dev rows, and `values` are the run's settings."""
    rows = [(row, title) for row in report.rows if (title := taught.title_for(row.source or ""))]
    if not rows:
        yield f"{taught.name} gave no title for a dev row, so the student cannot be compared with it."
        return
    unit = pick(MetricSettings, values).metric_unit
    alike = build_report([row.prediction for row, _ in rows], [[title] for _, title in rows], unit=unit)
    same = sum(row.prediction == title for row, title in rows)
    yield f"The student against its teacher, {taught.name}, on {len(rows)} dev rows:"
    yield f"  - How alike they write: ROUGE-L {alike.rouge.rouge_l:.1f}, and {same} word for word."
    if real := [(row, title) for row, title in rows if not taught.wrote(row.source or "", row.references[0])]:
        ours, theirs = [row.prediction for row, _ in real], [title for _, title in real]
        comparison = compare_systems(ours, theirs, [row.references for row, _ in real], unit)
        yield f"  - Against the real titles, {OUTCOMES[comparison.outcome]}. The student has {comparison}."
    if taught.rate:
        summarizer = Summarizer.from_pretrained(student, **vars(pick(RuntimeSettings, values)))
        rate = rate_of(summarizer, [row.source or "" for row, _ in rows[:ROWS_TIMED]])
        yield f"  - Titles a second: the student {rate:.3g}, before an export; the teacher {taught.rate:.3g}."


def rate_of(summarizer: Summarizer, articles: Sequence[str]) -> float:
    summarizer.summarize(articles[:1])  # the first call warms it up
    started = time.monotonic()
    summarizer.summarize(articles)
    return len(articles) / (time.monotonic() - started)
