"""The figures that scoring finds, before they are printed or drawn."""

from dataclasses import dataclass, field
from typing import NamedTuple

from unimo_sum.metrics.corpus_scores import Difference, Estimate
from unimo_sum.metrics.faults import Faults
from unimo_sum.metrics.lead_baseline import Lead
from unimo_sum.metrics.paddlenlp_style import PaddleNLPScores
from unimo_sum.metrics.rouge import Rouge


class ScoredRow(NamedTuple):
    number: int  # from 1, counting the rows that were left out
    prediction: str
    references: list[str]
    source: str
    rouge: Rouge  # percent


class WidthGap(NamedTuple):
    """What telling full-width characters from half-width ones costs."""

    rows: int  # that score lower for it
    rouge_l: float  # of all rows, with width ignored


@dataclass(frozen=True)
class Results:
    unit: str
    signature: str
    left_out: int  # rows with no reference
    several_sentences: bool  # in most references
    paddlenlp: PaddleNLPScores
    scores: dict[str, dict[str, Estimate]]  # of "predictions", and of "opening" and "baseline" where known
    lead: Lead | None  # what "opening" copies
    gains: dict[str, dict[str, Difference]]  # the predictions' scores less those of "opening" and of "baseline"
    width_gap: WidthGap | None  # only if it is worth a note
    faults: dict[str, Faults]  # of "predictions", "references", and "baseline" where given
    rows: list[ScoredRow] = field(repr=False)
    files: dict[str, str] = field(default_factory=dict)  # of "predictions", "references" and "baseline", by name

    @property
    def rows_with_source(self) -> int:
        return sum(bool(row.source) for row in self.rows)

    @property
    def rouge(self) -> Rouge:
        """Standard ROUGE-1, ROUGE-2 and ROUGE-L in percent."""
        ours = self.scores["predictions"]
        return Rouge(*(ours[metric].value for metric in Rouge._fields))
