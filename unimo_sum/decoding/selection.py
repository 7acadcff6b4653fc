"""From a source's hypotheses to its summary and its further candidates."""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import LCSseq

from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.strategies import Hypothesis, by_score
from unimo_sum.summary import Summary

WORST_GAP = 1.0  # of score, below the summary's. Further down, about half of the candidates are garbled
ALIKE = 0.8  # the share of two candidates that is common to both, from which they are one to a reader


def select(own: list[Hypothesis], further: list[Hypothesis], draft: Draft) -> Summary:
    """The best of the search's `own` hypotheses that has no name or quantity of its own, if there is such a one."""
    settings, truncated = draft.settings, draft.prompt.truncated

    def text_of(hypothesis: Hypothesis) -> str:
        return draft.printed(hypothesis.tokens) if hypothesis.text is None else hypothesis.text

    def is_supported(hypothesis: Hypothesis) -> bool:
        return not draft.facts.unsupported(text_of(hypothesis))

    if not own:  # the constraints left no token to start with
        return Summary(finished=False, truncated=truncated)
    ranked = by_score(own)
    if settings.guarded:
        rivals = (each for each in ranked if each.finished == ranked[0].finished)
        best = next((each for each in rivals if text_of(each) and is_supported(each)), ranked[0])
    else:  # as PaddleNLP does, for the same output
        best = by_score(sorted(own, key=lambda each: -each.score)[: settings.num_return_sequences])[0]
    text = text_of(best)
    likely = (each for each in [*ranked, *by_score(further)] if each.score >= best.score - WORST_GAP)
    others = (each for each in likely if each.finished and is_supported(each))
    candidates = most_different(text, map(text_of, others), settings.num_candidates)
    return Summary(text, best.score, best.finished, truncated, candidates, tuple(draft.facts.unsupported(text)))


def most_different(first: str, others: Iterable[str], count: int) -> tuple[str, ...]:
    """The first, and as many of the others as make up the count and read differently from all before them."""
    chosen, remaining = [first], iter(others)
    while len(chosen) < count and (text := next(remaining, None)) is not None:
        if differs(text, chosen):
            chosen.append(text)
    return tuple(chosen)


def differs(text: str, earlier: Sequence[str]) -> bool:
    """False if it is an earlier text with words added or left out, or much like one."""
    for other in earlier:
        common = LCSseq.similarity(text, other)
        if common == min(len(text), len(other)) or 2 * common >= ALIKE * (len(text) + len(other)):
            return False
    return True
