"""The report as one HTML page that needs no other file and runs no script. The template draws the plots."""

import math
import random
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import jinja2
import numpy as np

from unimo_sum.metrics import tables
from unimo_sum.metrics.corpus_scores import SEED
from unimo_sum.metrics.units import split_units
from unimo_sum.metrics.wording import Wording
from unimo_sum.postprocess.copied_spans import copied_spans
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.text.scripts import CJK, are_chinese
from unimo_sum.text.visible import visible

if TYPE_CHECKING:
    from unimo_sum.metrics.report import Report, ScoredRow

ROWS_IN_SECTION = 8
OPENING_CHARACTERS, CONTEXT_CHARACTERS = 200, 50  # shown of a source's start, and on each side of what is copied
SPACED_WORD = re.compile(rf"[^\s{CJK}]{{1,40}}")
MOST_LENGTH_BINS = 14
MOST_SOURCE_GROUPS = 5
FEWEST_ROWS_IN_GROUP = 5


class BarChart(NamedTuple):
    labels: list[str]
    series: dict[str, list[float]]  # a bar for each label

    @property
    def ticks(self) -> list[float]:
        return ticks_up_to(max(max(bars) for bars in self.series.values()))


def ticks_up_to(highest: float) -> list[float]:
    """At most six round numbers, from 0 to `highest` or just past it."""
    step = next(step for step in (0.2, 0.5, 1, 2, 5, 10, 20, 25) if highest <= 5 * step)
    return [round(step * index, 1) for index in range(max(math.ceil(highest / step), 1) + 1)]


def length_chart(lengths: dict[str, Sequence[int]]) -> BarChart:
    """The percentage of each series in each range of lengths. The last range is open, to take in outliers."""
    low, high = (int(end) for end in np.percentile(np.concatenate(list(lengths.values())), [0, 99]))
    width = math.ceil((high - low + 1) / MOST_LENGTH_BINS)
    starts = list(range(low, high + 1, width))
    series = {
        name: (100 * np.histogram(values, [*starts, math.inf])[0] / len(values)).tolist()
        for name, values in lengths.items()
    }
    return BarChart([*map(str, starts[:-1]), f"{starts[-1]}+"], series)


def source_length_chart(lengths: Sequence[int], scores: Sequence[float]) -> BarChart:
    """The mean score of about equally large groups of rows. Sources of one length stay together."""
    sizes, values = np.array(lengths), np.array(scores)
    count = min(max(len(sizes) // FEWEST_ROWS_IN_GROUP, 1), MOST_SOURCE_GROUPS)
    group_of = np.searchsorted(np.quantile(sizes, np.arange(1, count) / count), sizes)
    groups = [group_of == group for group in np.unique(group_of)]
    labels = [f"{sizes[rows].min()}–{sizes[rows].max()}" for rows in groups]
    return BarChart(labels, {"predictions": [float(values[rows].mean()) for rows in groups]})


def source_passages(row: "ScoredRow") -> Iterator[tuple[str, str]]:
    """The whole source in pieces, each of them "copied" by the prediction, "shown" around that, or "skipped"."""
    spans = copied_spans(row.prediction, row.source)
    shown = set(range(OPENING_CHARACTERS))
    for start, end in spans:
        shown.update(range(start - CONTEXT_CHARACTERS, end + CONTEXT_CHARACTERS))
    for word in SPACED_WORD.finditer(row.source):
        if not shown.isdisjoint(range(*word.span())):
            shown.update(range(*word.span()))
    kinds = dict.fromkeys(shown, "shown") | {place: "copied" for span in spans for place in range(*span)}
    for kind, places in groupby(range(len(row.source)), lambda place: kinds.get(place, "skipped")):
        text = "".join(row.source[place] for place in places)
        yield text, "shown" if kind == "skipped" and len(text) <= CONTEXT_CHARACTERS else kind


def example_rows(rows: Sequence["ScoredRow"]) -> dict[str, list["ScoredRow"]]:
    """The worst, the best and a sample of the rest by ROUGE-L. No row is shown twice, and no empty prediction."""
    ranked = sorted((row for row in rows if row.prediction.strip()), key=lambda row: -row.rouge.rouge_l)
    count = min(ROWS_IN_SECTION, max(len(ranked) // 3, 1))
    best, others = ranked[:count], ranked[count:]
    rest = others[:-count]
    sample = random.Random(SEED).sample(rest, min(ROWS_IN_SECTION, len(rest)))
    return {"worst": others[::-1][:count], "best": best, "random": sorted(sample)}


def as_html(report: "Report") -> str:
    """The page, in Chinese if most references are."""

    def lengths(texts: Sequence[str]) -> list[int]:
        return [len(split_units(text, report.unit)) for text in texts]

    rows, files = report.rows, report.files
    say = Wording(chinese=are_chinese([row.references[0] for row in rows]))
    title = say("scores")
    if "predictions" in files and "references" in files:
        title = say("title", files["predictions"], files["references"])
    summaries = {"predictions": [row.prediction for row in rows], "references": [row.references[0] for row in rows]}
    by_source = None
    if sourced := [row for row in rows if row.source]:
        scores = [row.rouge.rouge_l for row in sourced]
        by_source = source_length_chart(lengths([row.source for row in sourced]), scores)
    metrics = tables.shown_metrics(report)
    empty_rows = [row.number for row in rows if not row.prediction.strip()]
    examples = {name: shown for name, shown in example_rows(rows).items() if shown or (name == "worst" and empty_rows)}
    highest = max(scores[key].high for board in report.boards for scores in board.scores.values() for key in metrics)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("unimo_sum.metrics", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=title,
        report=report,
        say=say,
        tables=tables,
        metrics=metrics,
        score_ticks=ticks_up_to(min(highest, 100)),
        by_length=length_chart({name: lengths(texts) for name, texts in summaries.items()}),
        by_source=by_source,
        examples=examples,
        empty_rows=empty_rows,
        source_passages=source_passages,
        unsupported=unsupported,
    )
    return visible(page)
