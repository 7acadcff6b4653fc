"""Standard ROUGE-1, ROUGE-2 and ROUGE-L of one summary: F1 from 0 to 1."""

from collections.abc import Iterable

from unimo_sum.metrics.overlap import Units, lcs_length, shared_ngrams

Rouge = tuple[float, float, float]


def rouge(prediction: Units, reference: Units) -> Rouge:
    """Takes the units that `split_units` gives. The two arguments may be swapped."""
    unigrams = shared_ngrams(prediction, [reference], 1)
    if not unigrams:
        return 0.0, 0.0, 0.0
    bigrams = shared_ngrams(prediction, [reference], 2)
    length = len(prediction) + len(reference)
    return (
        2 * unigrams / length,
        2 * bigrams / (length - 2) if bigrams else 0.0,
        2 * lcs_length(prediction, reference) / length,
    )


def best_rouge(prediction: Units, references: Iterable[Units]) -> Rouge:
    """The three scores against the one reference that is closest by ROUGE-1."""
    return max(rouge(prediction, reference) for reference in references)
