"""The scores that PaddleNLP's unimo-text example prints, for comparing with runs of that example."""

from collections.abc import Sequence, Sized
from typing import NamedTuple

import numpy as np
from rouge import Rouge

from unimo_sum.errors import UserError
from unimo_sum.metrics.bleu import bleu, bleu_counts
from unimo_sum.metrics.overlap import Units, lcs_units

NGRAM_ROUGE = Rouge(metrics=["rouge-1", "rouge-2"], stats=["f"])


class CountMismatchError(UserError, AssertionError):
    """Also an AssertionError, which is what callers of PaddleNLP's `compute_metrics` catch."""


class PaddleNLPScores(NamedTuple):
    """From 0 to 1, rounded to the four places that are printed."""

    rouge_1: float
    rouge_2: float
    rouge_l: float
    bleu_4: float

    def text(self) -> str:
        labels = ("rouge-1", "rouge-2", "rouge-L", "BLEU-4")
        lines = [f"{label}: {value}" for label, value in zip(labels, self, strict=True)]
        return "\n".join(["", "*" * 15, "The auto evaluation result is:", *lines])


def check_counts(given: Sized, references: Sized, what: str = "predictions") -> None:
    if len(given) != len(references):
        raise CountMismatchError(
            f"The counts differ: {len(given)} {what}, {len(references)} references. Give one for each row, in order."
        )


def sentences(spaced: str) -> list[list[str]]:
    # For the package a dot ends a sentence, and a blank sentence holds one empty word.
    return [sentence.split() or [""] for sentence in spaced.split(".") if sentence]


def package_rouge(prediction: Units, target: Units) -> tuple[float, float, float]:
    """The `rouge` package's three F scores on spaced characters; zeros where it finds no sentence."""
    spaced = " ".join(prediction), " ".join(target)
    predicted, wanted = map(sentences, spaced)
    if not predicted or not wanted:
        return 0.0, 0.0, 0.0
    (by_ngram,) = NGRAM_ROUGE.get_scores(*spaced)
    # The package's own ROUGE-L recurses once for each character, and so overflows the stack on long rows.
    shared = len({unit for down in wanted for across in predicted for unit in lcs_units(down, across)})
    precision, recall = (shared / len(set().union(*side)) for side in (predicted, wanted))
    rouge_l = 2 * (precision * recall / (precision + recall + 1e-8))
    return by_ngram["rouge-1"]["f"], by_ngram["rouge-2"]["f"], rouge_l


def paddlenlp_scores(predictions: Sequence[Units], targets: Sequence[Units]) -> PaddleNLPScores:
    check_counts(predictions, targets)
    pairs = list(zip(predictions, targets, strict=True))
    if not pairs:
        return PaddleNLPScores(0.0, 0.0, 0.0, 0.0)
    columns = zip(*(package_rouge(*pair) for pair in pairs), strict=True)
    rouge_1, rouge_2, rouge_l = (float(np.mean(column).round(4)) for column in columns)
    # PaddleNLP's BLEU is unsmoothed, and counts every character as written, spaces included.
    counts = np.sum([bleu_counts(prediction, [target]) for prediction, target in pairs], axis=0)
    return PaddleNLPScores(rouge_1, rouge_2, rouge_l, round(bleu(counts.tolist(), smoothing="none") / 100, 4))


def compute_metrics(preds: Sequence[Units], targets: Sequence[Units]) -> None:
    """Print ROUGE and BLEU-4 as PaddleNLP's example does. Each item is a text, or a list of tokens."""
    print(paddlenlp_scores(preds, targets).text())
