"""sacreBLEU's corpus BLEU-4, in two steps so that rows are counted once however often they are resampled."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from sacrebleu import BLEU

from unimo_sum.metrics.units import split_units

SACREBLEU_TOKENIZERS = {"char": "char", "word": "13a", "mixed": "zh", "jieba": "none"}


def bleu_counts(predictions: Sequence[str], references: Sequence[Sequence[str]], unit: str) -> Iterator[list[int]]:
    """For each row, ten numbers that add up over rows: matches and n-grams of each order, and the two lengths."""
    scorer = BLEU(lowercase=True, tokenize=SACREBLEU_TOKENIZERS[unit], effective_order=True)
    for prediction, row in zip(predictions, references, strict=True):
        texts = [" ".join(split_units(text, unit)) if unit == "jieba" else text for text in (prediction, *row)]
        score = scorer.sentence_score(texts[0], texts[1:])
        yield [*score.counts, *score.totals, score.sys_len, score.ref_len]


@lru_cache(2**12)  # a system's resamples are scored again for each comparison
def bleu(*counts: int) -> float:
    """BLEU in percent from `bleu_counts` summed over rows."""
    return BLEU.compute_bleu([*counts[:4]], [*counts[4:8]], counts[8], counts[9], smooth_method="exp").score
