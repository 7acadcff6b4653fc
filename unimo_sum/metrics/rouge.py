"""Standard ROUGE of one summary: F1 from 0 to 1."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from rapidfuzz.distance import LCSseq

from unimo_sum.metrics.lcs import lcs_indices
from unimo_sum.metrics.units import Units

Rouge = tuple[float, float, float]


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
    return rouge_n(prediction, reference, 1), rouge_n(prediction, reference, 2), rouge_l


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
