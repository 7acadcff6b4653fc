"""The lead baseline, which is the score to beat: that of copying the opening of each source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, zip_longest
from statistics import fmean

from unimo_sum.metrics.rouge import Rouge, best_rouge
from unimo_sum.metrics.units import are_abstracts, choose_unit, split_units
from unimo_sum.metrics.wording import ENGLISH, Wording
from unimo_sum.text.scripts import CJK
from unimo_sum.text.sentences import split_sentences

# An opening spends its first words on scene-setting, so it scores best when longer than the references.
LENGTH_OVER_REFERENCES = 1.5
PIECES = {"char": re.compile(".", re.DOTALL), "word": re.compile(r"\S+"), "mixed": re.compile(rf"[{CJK}]|[^\s{CJK}]+")}


@dataclass(frozen=True)
class Lead:
    count: int
    piece: str  # "sentence", or a key of PIECES

    @classmethod
    def suited_to(cls, sources: Sequence[str], references: Sequence[Sequence[str]], unit: str) -> "Lead":
        """The opening that is half as long again as the references: in whole sentences, if they have several."""
        piece = unit if unit in PIECES else "char"

        def length(text: str) -> int:
            return len(PIECES[piece].findall(text))

        wanted = LENGTH_OVER_REFERENCES * fmean(length(text) for row in references for text in row)
        if not are_abstracts([row[0] for row in references]):
            return cls(max(round(wanted), 1), piece)
        sentences = [split_sentences(source) for source in sources]
        totals = accumulate(sum(map(length, column)) for column in zip_longest(*sentences, fillvalue=""))
        enough = (count for count, total in enumerate(totals, 1) if total >= wanted * len(sources))
        return cls(next(enough, max(map(len, sentences))), "sentence")

    def name(self, say: Wording = ENGLISH) -> str:
        return say("first whole sentence" if self == Lead(1, "sentence") else f"first {self.piece}", self.count)

    def of(self, source: str) -> str:
        source = source.lstrip()
        if self.piece == "sentence":
            return "\n".join(map(str.strip, split_sentences(source)[: self.count]))
        pieces = islice(PIECES[self.piece].finditer(source), self.count)
        return source[: max((piece.end() for piece in pieces), default=0)]


def lead_rouge(
    sources: Sequence[str], references: Sequence[Sequence[str]], unit: str | None = None
) -> tuple[str, Rouge] | None:
    """The baseline's name and its ROUGE-1/2/L in percent, as in the report; None if no row has both texts."""
    kept = ([text for text in row if text.strip()] for row in references)
    rows = [(source, row) for source, row in zip(sources, kept, strict=True) if row and source.strip()]
    if not rows:
        return None
    unit = unit or choose_unit(row[0] for _, row in rows)
    lead = Lead.suited_to([source for source, _ in rows], [row for _, row in rows], unit)
    scores = [
        best_rouge(split_units(lead.of(source), unit), [split_units(text, unit) for text in row])
        for source, row in rows
    ]
    return lead.name(), Rouge(*(100 * fmean(column) for column in zip(*scores, strict=True)))
