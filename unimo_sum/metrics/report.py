"""The report that evaluate, train and predict all print."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from html import escape
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.metrics.corpus_scores import compare, estimate, row_statistics, signature
from unimo_sum.metrics.faults import find_faults
from unimo_sum.metrics.html_report import as_html
from unimo_sum.metrics.lead_baseline import Lead
from unimo_sum.metrics.paddlenlp_style import check_counts, compute_metrics
from unimo_sum.metrics.results import Results, ScoredRow
from unimo_sum.metrics.tables import as_text
from unimo_sum.metrics.units import choose_unit

logger = logging.getLogger(__name__)
FORMAT_VERSION = 1


class Report(Results):
    """Scores that print as text, and that a notebook shows as a page."""

    def text(self) -> str:
        return as_text(self)

    __str__ = text

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone.
        page = escape(as_html(self, "Scores"))
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 40em; border: 0"></iframe>'

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as `unimo-sum evaluate --json` writes it."""

        def plain(named: dict[str, Any]) -> dict[str, Any]:
            return {name: asdict(figures) for name, figures in named.items()}

        return {
            "format_version": FORMAT_VERSION,
            "rows_scored": len(self.rows),
            "rows_left_out": self.left_out,
            "unit": self.unit,
            "signature": self.signature,
            "paddlenlp": self.paddlenlp._asdict(),
            "scores": {system: plain(scores) for system, scores in self.scores.items()},
            "opening": self.opening,
            "difference": plain(self.difference) if self.difference else None,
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
    articles = [sources[index] for index in kept] if sources is not None and any(sources) else None
    lead = Lead.suited_to(wanted, unit)
    systems = {"predictions": [predictions[index] for index in kept]}
    flags = None if finished is None else [finished[index] for index in kept]
    faults = {"predictions": find_faults(systems["predictions"], articles, flags, unit)}
    if articles:
        systems["opening"] = [lead.of(article) for article in articles]
    if baseline is not None:
        systems["baseline"] = [baseline[index] for index in kept]
        faults["baseline"] = find_faults(systems["baseline"], articles, None, unit)

    statistics = {name: row_statistics(texts, wanted, unit) for name, texts in systems.items()}
    row_rouge = (100 * statistics["predictions"][:, :3]).tolist()
    return Report(
        unit=unit,
        signature=signature(wanted, unit),
        left_out=len(references) - len(kept),
        paddlenlp=compute_metrics(systems["predictions"], titles, return_scores=True),
        scores={name: estimate(table) for name, table in statistics.items()},
        opening=lead.name if articles else None,
        difference=None if baseline is None else compare(statistics["predictions"], statistics["baseline"]),
        faults=faults | {"references": find_faults(titles, articles, None, unit)},
        rows=[
            ScoredRow(index + 1, predictions[index], usable[index], sources[index] if sources else "", tuple(rouge))
            for index, rouge in zip(kept, row_rouge, strict=True)
        ],
    )


def settle_unit(asked: str | None, titles: Sequence[str]) -> str:
    suited = choose_unit(titles)
    if asked == "word" and suited != "word":
        logger.warning(
            "--metric_unit word counts only a-z and 0-9, and so misses most of these references. "
            "For Chinese words, use --metric_unit jieba."
        )
    return asked or suited
