"""The lead baseline, which is the score to beat: that of copying the opening of each source."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from unimo_sum.metrics.rouge import Rouge, best_rouge
from unimo_sum.metrics.units import choose_unit, split_units

# An opening spends its first words on scene-setting, so it scores best when longer than the references.
LENGTH_OVER_REFERENCES = 1.5


@dataclass(frozen=True)
class Lead:
    length: int
    by_word: bool

    @classmethod
    def suited_to(cls, references: Sequence[Sequence[str]], unit: str) -> "Lead":
        by_word = unit == "word"
        mean = fmean(len(text.split() if by_word else text) for row in references for text in row)
        return cls(max(round(LENGTH_OVER_REFERENCES * mean), 1), by_word)

    @property
    def name(self) -> str:
        return f"first {self.length} {'words' if self.by_word else 'characters'}"

    def of(self, source: str) -> str:
        if self.by_word:
            return " ".join(source.split(maxsplit=self.length)[: self.length])
        return source.lstrip()[: self.length]


def lead_rouge(
    sources: Sequence[str], references: Sequence[Sequence[str]], unit: str | None = None
) -> tuple[str, Rouge] | None:
    """The baseline's name and its ROUGE-1/2/L in percent, as in the report; None if no row has a reference."""
    kept = ([text for text in row if text.strip()] for row in references)
    rows = [(source, row) for source, row in zip(sources, kept, strict=True) if row]
    if not rows:
        return None
    unit = unit or choose_unit(row[0] for _, row in rows)
    lead = Lead.suited_to([row for _, row in rows], unit)
    scores = [
        best_rouge(split_units(lead.of(source), unit), [split_units(text, unit) for text in row])
        for source, row in rows
    ]
    rouge_1, rouge_2, rouge_l = (100 * fmean(column) for column in zip(*scores, strict=True))
    return lead.name, (rouge_1, rouge_2, rouge_l)
