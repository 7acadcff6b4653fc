"""The lead baseline, which is the score to beat: that of copying the opening of each source."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from statistics import fmean

import numpy as np

from unimo_sum.metrics.rouge import Rouge, best_rouge
from unimo_sum.metrics.units import choose_unit, split_units, summary_sentences
from unimo_sum.metrics.wording import ENGLISH, Wording
from unimo_sum.text.scripts import CJK
from unimo_sum.text.sentences import split_sentences

# An opening spends its first words on scene-setting, so it scores best when longer than the references.
LENGTHS_OVER_REFERENCES = (1, 1.25, 1.5, 1.75, 2, 3)
ROWS_TO_CHOOSE_ON = 1000
PIECES = {"char": re.compile(".", re.DOTALL), "word": re.compile(r"\S+"), "mixed": re.compile(rf"[{CJK}]|[^\s{CJK}]+")}


@lru_cache(1)  # several openings of one source are tried in turn
def sentences_of(source: str) -> list[str]:
    return [sentence.strip() for sentence in split_sentences(source)]


@dataclass(frozen=True)
class Lead:
    count: int
    piece: str  # "sentence", or a key of PIECES

    def name(self, say: Wording = ENGLISH) -> str:
        return say("first whole sentence" if self == Lead(1, "sentence") else f"first {self.piece}", self.count)

    def of(self, source: str) -> str:
        source = source.lstrip()
        if self.piece == "sentence":
            return "\n".join(sentences_of(source)[: self.count])
        pieces = islice(PIECES[self.piece].finditer(source), self.count)
        return source[: max((piece.end() for piece in pieces), default=0)]


def strongest_lead(sources: Sequence[str], references: Sequence[Sequence[str]], unit: str) -> Lead:
    """The opening with the best ROUGE-L, of a few in whole sentences and a few of fixed length."""
    step = math.ceil(len(sources) / ROWS_TO_CHOOSE_ON)
    sources, references = sources[::step], references[::step]
    piece = unit if unit in PIECES else "char"
    length = fmean(len(PIECES[piece].findall(text)) for row in references for text in row)
    sentences = round(fmean(len(summary_sentences(row[0])) for row in references))
    leads = [Lead(count, "sentence") for count in range(1, min(sentences, 10) + 3)]
    leads += [Lead(max(round(times * length), 1), piece) for times in LENGTHS_OVER_REFERENCES]
    scores = lead_scores(leads, sources, references, unit)
    return max(scores, key=lambda lead: scores[lead].rouge_l)


def lead_scores(
    leads: Sequence[Lead], sources: Sequence[str], references: Sequence[Sequence[str]], unit: str
) -> dict[Lead, Rouge]:
    """The ROUGE of each opening, in percent."""
    rows = []
    for source, row in zip(sources, references, strict=True):
        wanted = [split_units(text, unit) for text in row]
        rows.append([best_rouge(split_units(lead.of(source), unit), wanted) for lead in leads])
    means = (100 * np.mean(rows, axis=0)).tolist()
    return {lead: Rouge(*mean) for lead, mean in zip(leads, means, strict=True)}


def lead_rouge(
    sources: Sequence[str], references: Sequence[Sequence[str]], unit: str | None = None
) -> tuple[str, Rouge] | None:
    """The baseline's name and its ROUGE in percent, as in the report; None if no row has both texts."""
    kept = ([text for text in row if text.strip()] for row in references)
    rows = [(source, row) for source, row in zip(sources, kept, strict=True) if row and source.strip()]
    if not rows:
        return None
    sources, references = zip(*rows, strict=True)
    unit = unit or choose_unit(row[0] for row in references)
    lead = strongest_lead(sources, references, unit)
    return lead.name(), lead_scores([lead], sources, references, unit)[lead]
