"""The report that evaluate, train and predict all print."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from html import escape
from typing import Any

import numpy as np

from unimo_sum.errors import UserError
from unimo_sum.metrics.corpus_scores import Comparison, compare, estimate, row_statistics, signature
from unimo_sum.metrics.faults import find_faults
from unimo_sum.metrics.html_report import as_html
from unimo_sum.metrics.lead_baseline import Lead
from unimo_sum.metrics.paddlenlp_style import check_counts, compute_metrics
from unimo_sum.metrics.results import Results, ScoredRow, WidthGap
from unimo_sum.metrics.rouge import Rouge, best_rouge
from unimo_sum.metrics.tables import as_text, verdict
from unimo_sum.metrics.units import WORD_PATTERNS, are_abstracts, choose_unit, half_width, split_units
from unimo_sum.metrics.wording import ENGLISH

logger = logging.getLogger(__name__)
FORMAT_VERSION = 1
WIDTH_GAP_TO_NOTE = 0.5  # of ROUGE-L: most Chinese files have a few colons and commas of the other width


class Report(Results):
    """Scores that print as text, and that a notebook shows as a page."""

    @property
    def verdict(self) -> str:
        """One sentence on whether the summaries are better than copying the opening, by the paired test."""
        return verdict(self, ENGLISH)

    def text(self) -> str:
        return as_text(self)

    __str__ = text

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone.
        page = escape(as_html(self))
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 40em; border: 0"></iframe>'

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as `unimo-sum evaluate --json` writes it."""

        def plain(named: dict[str, Any]) -> dict[str, Any]:
            return {name: asdict(figures) for name, figures in named.items()}

        return {
            "format_version": FORMAT_VERSION,
            "rows_scored": len(self.rows),
            "rows_left_out": self.left_out,
            "rows_with_source": self.rows_with_source,
            "unit": self.unit,
            "signature": self.signature,
            "paddlenlp": self.paddlenlp._asdict(),
            "scores": {system: plain(scores) for system, scores in self.scores.items()},
            "opening": self.lead.name() if self.lead else None,
            "difference": plain(self.gains.get("baseline", {})) or None,
            "difference_from_opening": plain(self.gains.get("opening", {})) or None,
            "verdict": self.verdict,
            "faults": plain(self.faults),
        }


def build_report(
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    sources: Sequence[str] | None = None,
    finished: Sequence[bool] | None = None,
    unit: str | None = None,
    baseline: Sequence[str] | None = None,
    use_stemmer: bool = False,
    ignore_width: bool = False,
) -> Report:
    """The report on one prediction a row, against that row's references. `baseline` is another system's predictions."""
    columns = {"predictions": predictions, "sources": sources, "flags": finished, "baseline predictions": baseline}
    for name, column in columns.items():
        if column is not None:
            check_counts(column, references, name)
    # A bare string is a sequence too, and each of its characters would pass for a reference.
    usable = [[text for text in ([row] if isinstance(row, str) else row) if text.strip()] for row in references]
    kept = [index for index, row in enumerate(usable) if row]
    if not kept:
        raise UserError("No row has a reference summary to score against. Name their column with --target_field.")

    wanted = [usable[index] for index in kept]
    titles = [row[0] for row in wanted]
    unit = settle_unit(unit, titles)
    ours = [predictions[index] for index in kept]
    articles = [sources[index] if sources and sources[index].strip() else "" for index in kept]

    def measure(texts: Sequence[str], rows: Sequence[Sequence[str]]) -> np.ndarray:
        if ignore_width:
            texts, rows = [*map(half_width, texts)], [[*map(half_width, row)] for row in rows]
        return row_statistics(texts, rows, unit, use_stemmer)

    statistics, gains, lead = {"predictions": measure(ours, wanted)}, {}, None
    flags = None if finished is None else [finished[index] for index in kept]
    faults = {"predictions": find_faults(ours, articles, flags, unit)}
    # A row with no source has no opening, and scoring it 0 would flatter the predictions.
    if sourced := [index for index, article in enumerate(articles) if article]:
        texts, rows = [articles[index] for index in sourced], [wanted[index] for index in sourced]
        lead = Lead.suited_to(texts, rows, unit)
        statistics["opening"] = measure([*map(lead.of, texts)], rows)
        gains["opening"] = compare(statistics["predictions"][sourced], statistics["opening"])
    if baseline is not None:
        theirs = [baseline[index] for index in kept]
        statistics["baseline"], faults["baseline"] = measure(theirs, wanted), find_faults(theirs, articles, None, unit)
        gains["baseline"] = compare(statistics["predictions"], statistics["baseline"])

    row_rouge = (100 * statistics["predictions"][:, :3]).tolist()
    scored = [
        ScoredRow(index + 1, text, row, article, Rouge(*rouge))
        for index, text, row, article, rouge in zip(kept, ours, wanted, articles, row_rouge, strict=True)
    ]
    return Report(
        unit=unit,
        signature=signature(wanted, unit, use_stemmer, ignore_width),
        left_out=len(references) - len(kept),
        several_sentences=are_abstracts(titles),
        paddlenlp=compute_metrics(ours, titles, return_scores=True),
        scores={name: estimate(table) for name, table in statistics.items()},
        lead=lead,
        gains=gains,
        width_gap=None if ignore_width else width_gap(scored, unit, use_stemmer),
        faults=faults | {"references": find_faults(titles, articles, None, unit)},
        rows=scored,
    )


def compare_systems(
    ours: Sequence[str], theirs: Sequence[str], references: Sequence[Sequence[str]], unit: str | None = None
) -> Comparison:
    """Whether our summaries are clearly better or worse than theirs. Rows with no reference are left out."""
    report = build_report(ours, references, baseline=theirs, unit=unit)
    gain, their_score = report.gains["baseline"]["rouge_l"], report.scores["baseline"]["rouge_l"].value
    return Comparison(gain.outcome, report.rouge.rouge_l, their_score, len(report.rows), gain.p_value)


def width_gap(rows: Sequence[ScoredRow], unit: str, use_stemmer: bool) -> WidthGap | None:
    """What --ignore_width would change, if that is enough to mention."""

    def rescored(row: ScoredRow) -> float:
        texts = [row.prediction, *row.references]
        if (narrow := [*map(half_width, texts)]) == texts:
            return row.rouge[2]
        ours, *wanted = (split_units(text, unit, use_stemmer) for text in narrow)
        return 100 * best_rouge(ours, wanted)[2]

    before, after = np.array([(row.rouge[2], rescored(row)) for row in rows]).T
    if after.mean() - before.mean() < WIDTH_GAP_TO_NOTE:
        return None
    return WidthGap(int((after > before).sum()), float(after.mean()))


def settle_unit(asked: str | None, titles: Sequence[str]) -> str:
    """The unit to score by, with a warning if it cannot see some of the references."""
    suited = choose_unit(titles)
    unit = asked or suited
    if asked == "word" and suited != "word":
        logger.warning(
            "--metric_unit word counts only a-z and 0-9, and so misses these references' other scripts. "
            "For Chinese words, use --metric_unit jieba; for English and Chinese rows together, mixed."
        )
    elif unit in WORD_PATTERNS and (wordless := sum(not split_units(title, unit) for title in titles)):
        logger.warning("%d references have no words, and so score 0. --metric_unit char counts any mark.", wordless)
    return unit
