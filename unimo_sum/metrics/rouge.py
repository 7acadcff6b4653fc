"""Standard ROUGE of one summary: F1 from 0 to 1."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from unimo_sum.metrics.units import Units


class Rouge(NamedTuple):
    """F1 scores: from 0 to 1 for one summary, and in percent in a report."""

    rouge_1: float
    rouge_2: float
    rouge_l: float


def ngrams(units: Units, n: int) -> Iterator[tuple[str, ...]]:
    return zip(*[units[start:] for start in range(n)], strict=False)


def rouge_n(prediction: Units, reference: Units, n: int) -> float:
    """The F1 of n-grams, each of which matches at most as often as the other side has it."""
    predicted, wanted = list(ngrams(prediction, n)), list(ngrams(reference, n))
    distinct = set(predicted)
    # Most summaries have each n-gram once, and sets are several times faster than counters.
    if len(distinct) == len(predicted):
        matches = len(distinct.intersection(wanted))
    else:
        matches = (Counter(predicted) & Counter(wanted)).total()
    return f1(matches, len(predicted) + len(wanted))


def f1(matches: int, both_lengths: int) -> float:
    return 2 * matches / both_lengths if matches else 0.0


def rouge(prediction: Units, reference: Units) -> Rouge:
    """ROUGE-1, ROUGE-2 and ROUGE-L of units from `split_units`. The two arguments may be swapped."""
    rouge_l = f1(LCSseq.similarity(prediction, reference), len(prediction) + len(reference))
    return Rouge(rouge_n(prediction, reference, 1), rouge_n(prediction, reference, 2), rouge_l)


def rouge_lsum(prediction: Sequence[Units], reference: Sequence[Units]) -> float:
    """Summary-level ROUGE-L of two lists of sentences, whose order therefore does not count."""
    found: Counter[str] = Counter()
    for wanted in reference:
        found.update(wanted[at] for at in {at for sentence in prediction for at in lcs_indices(sentence, wanted)})
    predicted = Counter(chain.from_iterable(prediction))
    return f1((found & predicted).total(), predicted.total() + sum(map(len, reference)))


def best_rouge(prediction: Units, references: Iterable[Units]) -> Rouge:
    """The three scores against the one reference that is closest by ROUGE-1."""
    return max(rouge(prediction, reference) for reference in references)


def lcs_rows(down: Units, across: Units) -> Iterator[tuple[int, int]]:
    """The rows of the dynamic-programming table, each held in the bits of two integers.

    For each unit of `down`: where `across` has that unit, and where the row's value steps up by one.
    """
    places: dict[str, int] = {}
    for place, unit in enumerate(across):
        places[unit] = places.get(unit, 0) | 1 << place
    flat = whole_row = (1 << len(across)) - 1
    for unit in down:
        matches = places.get(unit, 0)
        gained = flat & matches
        flat = ((flat + gained) | (flat - gained)) & whole_row
        yield matches, flat ^ whole_row


def lcs_indices(down: Units, across: Units) -> Iterator[int]:
    """The indices in `across` of a longest common subsequence, last first. At a tie, `across` gives up a unit.

    That is the ROUGE packages' choice, on which ROUGE-Lsum depends. RapidFuzz finds one as long, but not always theirs.
    """
    width = len(across)
    for unit, (matches, steps) in zip(reversed(down), reversed(list(lcs_rows(down, across))), strict=True):
        # Walk left along the row to a match, or to a step, which must have come from the row above.
        width = ((matches | steps) & ((1 << width) - 1)).bit_length()
        if width and across[width - 1] == unit:
            width -= 1
            yield width
