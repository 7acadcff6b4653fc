"""The report as one HTML page that needs no other file and runs no script."""

import random
from collections.abc import Iterator, Sequence
from itertools import groupby

import jinja2

from unimo_sum.metrics import plots, tables
from unimo_sum.metrics.corpus_scores import SEED
from unimo_sum.metrics.results import Results, ScoredRow
from unimo_sum.metrics.units import split_units
from unimo_sum.metrics.wording import Wording
from unimo_sum.postprocess.copied_spans import copied_spans
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.text.scripts import has_han

ROWS_IN_SECTION = 8
OPENING_CHARACTERS, CONTEXT_CHARACTERS = 200, 50  # shown of a source's start, and on each side of what is copied


def source_passages(row: ScoredRow) -> Iterator[tuple[str, str]]:
    """The whole source in pieces, each of them "copied" by the prediction, "shown" around that, or "skipped"."""
    spans = copied_spans(row.prediction, row.source)
    kinds = dict.fromkeys(range(OPENING_CHARACTERS), "shown")
    for start, end in spans:
        kinds |= dict.fromkeys(range(start - CONTEXT_CHARACTERS, end + CONTEXT_CHARACTERS), "shown")
    kinds |= {place: "copied" for span in spans for place in range(*span)}
    for kind, places in groupby(range(len(row.source)), lambda place: kinds.get(place, "skipped")):
        text = "".join(row.source[place] for place in places)
        yield text, "shown" if kind == "skipped" and len(text) <= CONTEXT_CHARACTERS else kind


def example_rows(rows: Sequence[ScoredRow]) -> dict[str, list[ScoredRow]]:
    """The best, the worst and a sample of the rest by ROUGE-L. No row is shown twice."""
    ranked = sorted(rows, key=lambda row: -row.rouge[2])
    count = min(ROWS_IN_SECTION, max(len(ranked) // 3, 1))
    best, others = ranked[:count], ranked[count:]
    rest = others[:-count]
    sample = random.Random(SEED).sample(rest, min(ROWS_IN_SECTION, len(rest)))
    return {"best": best, "worst": others[::-1][:count], "random": sorted(sample)}


def as_html(report: Results) -> str:
    """The page, in Chinese if most references are."""

    def lengths(texts: Sequence[str]) -> list[int]:
        return [len(split_units(text, report.unit)) for text in texts]

    rows, files = report.rows, report.files
    say = Wording(chinese=2 * sum(bool(has_han(row.references[0])) for row in rows) > len(rows))
    title = say("scores")
    if "predictions" in files and "references" in files:
        title = say("title", files["predictions"], files["references"])
    summaries = {"predictions": [row.prediction for row in rows], "references": [row.references[0] for row in rows]}
    by_source = None
    if sourced := [row for row in rows if row.source]:
        scores = [row.rouge[2] for row in sourced]
        by_source = plots.source_length_chart(lengths([row.source for row in sourced]), scores)
    metrics = tables.shown_metrics(report)
    highest = max(scores[metric].high for scores in report.scores.values() for metric in metrics)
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
        say=say,
        tables=tables,
        metrics=metrics,
        score_ticks=plots.ticks_up_to(min(highest, 100)),
        by_length=plots.length_chart({name: lengths(texts) for name, texts in summaries.items()}),
        by_source=by_source,
        examples=example_rows(rows),
        source_passages=source_passages,
        unsupported=unsupported,
    )
