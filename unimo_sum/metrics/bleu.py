"""Corpus BLEU-4, in two steps so that rows are counted once however often they are resampled."""

from collections.abc import Callable, Sequence
from functools import partial

from unimo_sum.metrics.overlap import Units, shared_ngrams
from unimo_sum.metrics.units import split_units

ORDERS = (1, 2, 3, 4)
SACREBLEU_TOKENIZERS = {"char": "char", "word": "13a", "jieba": "none"}


def bleu_counts(prediction: Units, references: Sequence[Units]) -> list[int]:
    """Ten numbers that add up over rows: matches and n-grams of each order, and the two lengths."""
    length = len(prediction)
    matches = [0] * len(ORDERS)
    for n in ORDERS:
        matches[n - 1] = shared_ngrams(prediction, references, n)
        if not matches[n - 1]:
            break
    nearest = min(sorted(map(len, references)), key=lambda other: abs(other - length))
    return [*matches, *(max(length - n + 1, 0) for n in ORDERS), length, nearest]


def bleu_splitter(unit: str) -> Callable[[str], list[str]]:
    """Splits as lower-cased sacreBLEU does. Unlike ROUGE, it counts English punctuation."""
    if unit != "word":
        return partial(split_units, unit=unit)
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    tokenize = Tokenizer13a()
    return lambda text: tokenize(text.lower().rstrip()).split()


def bleu(counts: Sequence[float], smoothing: str = "exp") -> float:
    """BLEU in percent from `bleu_counts` summed over rows."""
    from sacrebleu import BLEU

    whole = [round(count) for count in counts]
    return BLEU.compute_bleu(whole[:4], whole[4:8], whole[8], whole[9], smooth_method=smoothing).score
