"""The scores that PaddleNLP's unimo-text example prints, for comparing with runs of that example."""

from collections.abc import Sequence, Sized
from typing import Literal, NamedTuple, overload

import numpy as np
from rouge import Rouge
from sacrebleu import BLEU

from unimo_sum.errors import UserError
from unimo_sum.metrics.rouge import lcs_indices
from unimo_sum.metrics.units import Units

NGRAM_ROUGE = Rouge(metrics=["rouge-1", "rouge-2"], stats=["f"])


class CountMismatchError(UserError, AssertionError):
    """Also an AssertionError, which is what callers of PaddleNLP's `compute_metrics` catch."""


class PaddleNLPScores(NamedTuple):
    """From 0 to 1, rounded to the four places that are printed."""

    rouge_1: float
    rouge_2: float
    rouge_l: float
    bleu_4: float

    def __str__(self) -> str:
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
    shared = len({across[at] for down in wanted for across in predicted for at in lcs_indices(down, across)})
    precision, recall = (shared / len(set().union(*side)) for side in (predicted, wanted))
    rouge_l = 2 * (precision * recall / (precision + recall + 1e-8))
    return by_ngram["rouge-1"]["f"], by_ngram["rouge-2"]["f"], rouge_l


def paddlenlp_bleu(predictions: Sequence[Units], targets: Sequence[Units]) -> float:
    """PaddleNLP's BLEU-4 from 0 to 1: unsmoothed, and counting every character as written."""
    numbers: dict[str, str] = {}  # which stand in for units, since sacreBLEU would drop a space

    def numbered(texts: Sequence[Units]) -> list[str]:
        return [" ".join([numbers.setdefault(unit, str(len(numbers))) for unit in text]) for text in texts]

    return (
        BLEU(tokenize="none", smooth_method="none").corpus_score(numbered(predictions), [numbered(targets)]).score / 100
    )


@overload
def compute_metrics(preds: Sequence[Units], targets: Sequence[Units]) -> None: ...
@overload
def compute_metrics(
    preds: Sequence[Units], targets: Sequence[Units], *, return_scores: Literal[True]
) -> PaddleNLPScores: ...
def compute_metrics(
    preds: Sequence[Units], targets: Sequence[Units], *, return_scores: bool = False
) -> PaddleNLPScores | None:
    """Print ROUGE and BLEU-4 as PaddleNLP's example does, or return them. Each item is a text, or a list of tokens."""
    check_counts(preds, targets)
    scores = PaddleNLPScores(0.0, 0.0, 0.0, 0.0)
    if len(preds):
        columns = zip(*map(package_rouge, preds, targets), strict=True)
        rouge_1, rouge_2, rouge_l = (float(np.mean(column).round(4)) for column in columns)
        scores = PaddleNLPScores(rouge_1, rouge_2, rouge_l, round(paddlenlp_bleu(preds, targets), 4))
    if return_scores:
        return scores
    print(scores)
    return None
