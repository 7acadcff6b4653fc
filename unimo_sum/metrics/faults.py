"""What ROUGE misses: summaries that are empty, cut off, repetitive, copied whole or not borne out by the source."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from unimo_sum.metrics.rouge import ngrams
from unimo_sum.metrics.units import split_units
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.tokenizer.scripts import HAN

PIECE = re.compile(rf"[{HAN}]|\d+(?:[.,]\d+)*|[^\W\d_{HAN}]+")  # a Chinese character, a number or a word
NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
PHRASE_PIECES = 4
FAULTS = {
    "empty": "empty",
    "unfinished": "unfinished",
    "repetitive": "repetitive",
    "copied": "wholly copied",
    "unsupported": "unsupported number or name",
}


@dataclass(frozen=True)
class Faults:
    """The mean length in units, then shares in percent. None where the flags or the sources were not given."""

    mean_length: float
    empty: float
    unfinished: float | None
    repetitive: float
    copied: float | None
    unsupported: float | None


def bare(text: str) -> str:
    return NOT_ALPHANUMERIC.sub("", text.lower())


def is_copied(summary: str, source: str) -> bool:
    """One unbroken stretch of the source, apart from case, spaces and punctuation."""
    letters = bare(summary)
    return bool(letters) and letters in bare(source)


def is_repetitive(summary: str, source: str = "") -> bool:
    """Says a word twice running or a phrase twice anywhere, and is not just quoting the source."""
    pieces = PIECE.findall(summary.lower())
    if len(set(pieces)) == len(pieces):
        return False
    phrases = list(ngrams(pieces, PHRASE_PIECES))
    if len(set(phrases)) < len(phrases) and not is_copied(summary, source):
        return True
    for size in range(1, PHRASE_PIECES):
        for start in range(len(pieces) - size):
            if pieces[start] != pieces[start + size]:
                continue
            run = pieces[start : start + size]
            times = 3 if len("".join(run)) == 1 else 2  # one doubled character is often a word: 天天, 谢谢
            if pieces[start : start + size * times] == run * times and not is_copied("".join(run * times), source):
                return True
    return False


def find_faults(
    summaries: Sequence[str], sources: Sequence[str] | None, finished: Sequence[bool] | None, unit: str
) -> Faults:
    def share(has_fault: Callable[[str, str], object]) -> float:
        pairs = zip(summaries, sources or [""] * len(summaries), strict=True)
        return 100 * fmean(bool(has_fault(summary, source)) for summary, source in pairs)

    return Faults(
        mean_length=fmean(len(split_units(summary, unit)) for summary in summaries),
        empty=share(lambda summary, _: not summary.strip()),
        unfinished=None if finished is None else 100 * fmean(not flag for flag in finished),
        repetitive=share(is_repetitive),
        copied=share(is_copied) if sources else None,
        unsupported=share(unsupported) if sources else None,
    )
