"""sacreBLEU's corpus BLEU-4, in two steps so that rows are counted once however often they are resampled."""

from collections.abc import Iterator, Sequence

from sacrebleu import BLEU

from unimo_sum.metrics.units import split_units

SACREBLEU_TOKENIZERS = {"char": "char", "word": "13a", "jieba": "none"}


def bleu_counts(predictions: Sequence[str], references: Sequence[Sequence[str]], unit: str) -> Iterator[list[int]]:
    """For each row, ten numbers that add up over rows: matches and n-grams of each order, and the two lengths."""
    scorer = BLEU(lowercase=True, tokenize=SACREBLEU_TOKENIZERS[unit], effective_order=True)
    for prediction, row in zip(predictions, references, strict=True):
        texts = [" ".join(split_units(text, unit)) if unit == "jieba" else text for text in (prediction, *row)]
        score = scorer.sentence_score(texts[0], texts[1:])
        yield [*score.counts, *score.totals, score.sys_len, score.ref_len]


def bleu(counts: Sequence[float]) -> float:
    """BLEU in percent from `bleu_counts` summed over rows."""
    whole = [round(count) for count in counts]
    return BLEU.compute_bleu(whole[:4], whole[4:8], whole[8], whole[9], smooth_method="exp").score
