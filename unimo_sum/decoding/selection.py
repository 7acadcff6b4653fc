"""From a source's hypotheses to its summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.strategies import Hypothesis
from unimo_sum.metrics.rouge import rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.summary import Summary

ALIKE = 0.8  # the share of two candidates that is common to both, from which they are one to a reader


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


def most_different(texts: Sequence[str], count: int) -> tuple[str, ...]:
    """So many distinct texts in their order, but those much like an earlier one only if the others run out."""
    chosen: list[str] = []
    for text in texts:
        if len(chosen) < count and all(rouge(list(text), list(other))[2] < ALIKE for other in chosen):
            chosen.append(text)
    return tuple(dict.fromkeys([*chosen, *texts]))[:count]


def select(hypotheses: Sequence[Hypothesis], draft: Draft, article: str) -> Summary:
    """The summary among a search's hypotheses. `article` is the whole text, not only what fitted."""
    settings, truncated = draft.settings, draft.source.truncated
    compares = settings.faithful or settings.select != "score" or settings.num_candidates > 1
    if not (compares or settings.constrained):
        hypotheses = hypotheses[: settings.num_return_sequences]  # as PaddleNLP does, for the same output
    if not compares:  # spell the winner alone
        hypotheses = sorted(hypotheses, key=lambda each: (not each.finished, -each.score))[:1]
    own, alternatives, votes = (
        by_score(
            Candidate(draft.text(each.tokens), each.score, each.finished) for each in hypotheses if each.role == role
        )
        for role in ("summary", "alternative", "voter")
    )
    if not own:  # the constraints left no token to start with
        return Summary(finished=False, truncated=truncated)
    if settings.select != "score":
        own = by_consensus(own, [judge.text for judge in (votes if settings.voters else own)])
    for ranked in (own, alternatives) if settings.faithful else ():
        ranked.sort(key=lambda candidate: (not candidate.finished, bool(unsupported(candidate.text, article))))
    others = own[1:] + [each for each in alternatives if each.finished]
    best, texts = own[0], most_different([each.text for each in (own[0], *others)], settings.num_candidates)
    flagged = unsupported(best.text, "\n".join([article, settings.prefix, *settings.keywords]))
    return Summary(best.text, best.score, best.finished, truncated, texts, tuple(flagged))
