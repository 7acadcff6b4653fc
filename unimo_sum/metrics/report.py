"""The report that evaluate, train and predict all print."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from unimo_sum.errors import UserError
from unimo_sum.metrics import layout, standard
from unimo_sum.metrics.faults import Faults, find_faults
from unimo_sum.metrics.opening import Opening
from unimo_sum.metrics.paddlenlp_style import PaddleNLPScores, check_counts, paddlenlp_scores
from unimo_sum.metrics.rouge import Rouge
from unimo_sum.metrics.standard import Difference, Estimate
from unimo_sum.metrics.units import choose_unit

logger = logging.getLogger(__name__)
FORMAT_VERSION = 1


class ScoredRow(NamedTuple):
    number: int  # from 1, counting the rows that were left out
    prediction: str
    references: list[str]
    source: str
    rouge: Rouge  # percent


@dataclass(frozen=True)
class Report:
    unit: str
    signature: str
    left_out: int  # rows with no reference
    paddlenlp: PaddleNLPScores
    scores: dict[str, dict[str, Estimate]]  # of "predictions", and of "opening" and "baseline" where known
    opening: str | None  # what the opening is, such as "first 28 characters"
    difference: dict[str, Difference] | None  # predictions less baseline
    faults: dict[str, Faults]  # of "predictions", "references", and "baseline" where given
    rows: list[ScoredRow] = field(repr=False)

    @property
    def rouge(self) -> Rouge:
        """Standard ROUGE-1, ROUGE-2 and ROUGE-L in percent."""
        ours = self.scores["predictions"]
        return ours["rouge_1"].value, ours["rouge_2"].value, ours["rouge_l"].value

    def text(self) -> str:
        return layout.as_text(self)

    def as_dict(self) -> dict[str, Any]:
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
    """Score one prediction a row against that row's references. `baseline` is another system's predictions."""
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
    opening = Opening.suited_to(wanted, unit)
    systems = {"predictions": [predictions[index] for index in kept]}
    flags = None if finished is None else [finished[index] for index in kept]
    faults = {"predictions": find_faults(systems["predictions"], articles, flags, unit)}
    if articles:
        systems["opening"] = [opening.of(article) for article in articles]
    if baseline is not None:
        systems["baseline"] = [baseline[index] for index in kept]
        faults["baseline"] = find_faults(systems["baseline"], articles, None, unit)

    statistics = {name: standard.row_statistics(texts, wanted, unit) for name, texts in systems.items()}
    row_rouge = (100 * statistics["predictions"][:, :3]).tolist()
    return Report(
        unit=unit,
        signature=standard.signature(wanted, unit),
        left_out=len(references) - len(kept),
        paddlenlp=paddlenlp_scores(systems["predictions"], titles),
        scores={name: standard.estimate(table) for name, table in statistics.items()},
        opening=opening.name if articles else None,
        difference=None if baseline is None else standard.compare(statistics["predictions"], statistics["baseline"]),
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
