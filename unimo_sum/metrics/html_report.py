"""The report as one HTML page that needs no other file and runs no script."""

import random
from collections.abc import Sequence
from itertools import groupby

import jinja2

from unimo_sum.metrics import plots, tables
from unimo_sum.metrics.corpus_scores import METRICS, SEED
from unimo_sum.metrics.results import Results, ScoredRow
from unimo_sum.metrics.units import UNIT_NAMES, split_units
from unimo_sum.postprocess.copied_spans import copied_spans
from unimo_sum.postprocess.faithfulness import unsupported

ROWS_IN_SECTION = 8
SOURCE_CHARACTERS_SHOWN = 5000


def marked_source(row: ScoredRow) -> list[tuple[str, bool]]:
    """The source in pieces, each with whether the prediction copies it."""
    shown = row.source[:SOURCE_CHARACTERS_SHOWN]
    copied = {place for start, end in copied_spans(row.prediction, row.source) for place in range(start, end)}
    runs = groupby(range(len(shown)), copied.__contains__)
    pieces = [("".join(shown[place] for place in places), is_copied) for is_copied, places in runs]
    hidden = len(row.source) - len(shown)
    return [*pieces, (f"… ({hidden:,} more characters)", False)] if hidden else pieces


def example_rows(rows: Sequence[ScoredRow]) -> dict[str, list[ScoredRow]]:
    """The best, the worst and a sample of the rest by ROUGE-L. No row is shown twice."""
    ranked = sorted(rows, key=lambda row: -row.rouge[2])
    count = min(ROWS_IN_SECTION, max(len(ranked) // 3, 1))
    best, others = ranked[:count], ranked[count:]
    rest = others[:-count]
    sample = random.Random(SEED).sample(rest, min(ROWS_IN_SECTION, len(rest)))
    return {"Best rows": best, "Worst rows": others[::-1][:count], "Random rows": sorted(sample)}


def as_html(report: Results, title: str) -> str:
    def lengths(texts: Sequence[str]) -> list[int]:
        return [len(split_units(text, report.unit)) for text in texts]

    rows = report.rows
    summaries = {"predictions": [row.prediction for row in rows], "references": [row.references[0] for row in rows]}
    by_source = None
    if report.opening:
        by_source = plots.source_length_chart(lengths([row.source for row in rows]), [row.rouge[2] for row in rows])
    highest = max(score.high for scores in report.scores.values() for score in scores.values())
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("unimo_sum.metrics", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        title=title,
        report=report,
        tables=tables,
        metrics=METRICS,
        units=UNIT_NAMES[report.unit],
        score_ticks=plots.ticks_up_to(highest),
        by_length=plots.length_chart({name: lengths(texts) for name, texts in summaries.items()}),
        by_source=by_source,
        examples=example_rows(rows),
        marked_source=marked_source,
        unsupported=unsupported,
    )
