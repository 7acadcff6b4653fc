"""From a source's hypotheses to its summary."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unimo_sum.decoding.strategies import Hypothesis
from unimo_sum.metrics.rouge import rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.postprocess.render import render
from unimo_sum.settings import DecodingSettings
from unimo_sum.tokenizer.source import Source


@dataclass(frozen=True)
class Summary:
    text: str = ""
    score: float = 0.0  # the log-probability, normalized for length
    finished: bool = True  # false if a length limit stopped it
    truncated: bool = False  # the source was shortened
    candidates: tuple[str, ...] = ()  # distinct, best first; the first is `text`
    unsupported: tuple[str, ...] = ()  # its quantities and Latin-script words that the source does not have

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Summary":
        """From JSON, which has lists for tuples."""
        return cls(**{**fields, **{name: tuple(fields[name]) for name in ("candidates", "unsupported")}})


@dataclass(frozen=True)
class Candidate:
    text: str
    score: float
    finished: bool


def by_score(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (not candidate.finished, -candidate.score))


def by_consensus(candidates: Sequence[Candidate], judges: Sequence[str]) -> list[Candidate]:
    """Minimum Bayes risk: first the one with the highest ROUGE against all the judges."""
    unit = choose_unit(candidate.text for candidate in candidates)
    units = {candidate.text: split_units(candidate.text, unit) for candidate in candidates}
    others = [split_units(text, unit) for text in judges]
    agreement = {text: sum(sum(rouge(own, other)) for other in others) for text, own in units.items()}
    return sorted(candidates, key=lambda candidate: (not candidate.finished, -round(agreement[candidate.text], 9)))


def select(
    hypotheses: Sequence[Hypothesis], source: Source, article: str, settings: DecodingSettings, copy_head: bool
) -> Summary:
    """`hypotheses` come best score first. `article` is the whole text, of which `source` is what fitted."""
    if not (settings.constrained or settings.faithful or settings.select != "score" or settings.num_candidates > 1):
        hypotheses = hypotheses[: settings.num_return_sequences]  # as PaddleNLP does, for the same output
    rendered = [(each, render(each.tokens, source, copy_head)) for each in hypotheses]
    ranked = by_score(Candidate(text, each.score, each.finished) for each, text in rendered if not each.voter)
    if not ranked:  # the constraints left no way to end
        return Summary(finished=False, truncated=source.truncated)
    if settings.select != "score":
        ranked = by_consensus(ranked, [text for each, text in rendered if each.voter or not settings.voters])
    if settings.faithful:
        ranked.sort(key=lambda candidate: (not candidate.finished, bool(unsupported(candidate.text, article))))
    best, texts = ranked[0], tuple(dict.fromkeys(candidate.text for candidate in ranked))
    flagged = tuple(unsupported(best.text, article))
    return Summary(best.text, best.score, best.finished, source.truncated, texts[: settings.num_candidates], flagged)
