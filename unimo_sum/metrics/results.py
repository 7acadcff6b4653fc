"""The figures that scoring finds, before they are printed or drawn."""

from dataclasses import dataclass, field
from typing import NamedTuple

from unimo_sum.metrics.corpus_scores import Difference, Estimate
from unimo_sum.metrics.faults import Faults
from unimo_sum.metrics.paddlenlp_style import PaddleNLPScores
from unimo_sum.metrics.rouge import Rouge


class ScoredRow(NamedTuple):
    number: int  # from 1, counting the rows that were left out
    prediction: str
    references: list[str]
    source: str
    rouge: Rouge  # percent


@dataclass(frozen=True)
class Results:
    unit: str
    signature: str
    left_out: int  # rows with no reference
    paddlenlp: PaddleNLPScores
    scores: dict[str, dict[str, Estimate]]  # of "predictions", and of "opening" and "baseline" where known
    opening: str | None  # what the lead baseline copies, such as "first 28 characters"
    difference: dict[str, Difference] | None  # predictions less baseline
    faults: dict[str, Faults]  # of "predictions", "references", and "baseline" where given
    rows: list[ScoredRow] = field(repr=False)

    @property
    def rouge(self) -> Rouge:
        """Standard ROUGE-1, ROUGE-2 and ROUGE-L in percent."""
        ours = self.scores["predictions"]
        return ours["rouge_1"].value, ours["rouge_2"].value, ours["rouge_l"].value
