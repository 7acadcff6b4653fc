"""What ROUGE misses: summaries that are empty, cut off, repetitive, copied whole or not borne out by the source."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import starmap
from statistics import fmean

from unimo_sum.metrics.rouge import ngrams
from unimo_sum.metrics.units import split_units
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.text.folding import fold
from unimo_sum.text.scripts import HAN

PIECE = re.compile(rf"[{HAN}]|\d+(?:[.,]\d+)*|[^\W\d_{HAN}]+")  # a Chinese character, a number or a word
NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
PHRASE_PIECES = 4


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
    return NOT_ALPHANUMERIC.sub("", fold(text))


def is_copied(summary: str, source: str) -> bool:
    """One unbroken stretch of the source, apart from case, spaces and punctuation."""
    letters = bare(summary)
    return bool(letters) and letters in bare(source)


def is_repetitive(summary: str, source: str = "") -> bool:
    """Says a word twice running or a phrase twice anywhere, and is not just quoting the source."""
    pieces = PIECE.findall(fold(summary))
    if len(set(pieces)) == len(pieces):
        return False
    phrases = list(ngrams(pieces, PHRASE_PIECES))
    if len(set(phrases)) < len(phrases) and not is_copied(summary, source):
        return True
    stutters = set()
    for size in range(1, PHRASE_PIECES):
        for start in range(len(pieces) - size):
            if pieces[start] != pieces[start + size]:
                continue
            run = pieces[start : start + size]
            times = 3 if len("".join(run)) == 1 else 2  # one doubled character is often a word: 天天, 谢谢
            if pieces[start : start + size * times] == run * times:
                stutters.add("".join(run * times))
    bare_source = bare(source) if stutters else ""
    return any(bare(stutter) not in bare_source for stutter in stutters)


def find_faults(summaries: Sequence[str], sources: Sequence[str], finished: Sequence[bool] | None, unit: str) -> Faults:
    """The faults of one system. Those that need a source are shares of the rows that have one."""
    pairs = list(zip(summaries, sources, strict=True))
    sourced = [(summary, source) for summary, source in pairs if source]
    return Faults(
        mean_length=fmean(len(split_units(summary, unit)) for summary in summaries),
        empty=percent(not summary.strip() for summary in summaries),
        unfinished=None if finished is None else percent(not flag for flag in finished),
        repetitive=percent(starmap(is_repetitive, pairs)),
        copied=percent(starmap(is_copied, sourced)) if sourced else None,
        unsupported=percent(starmap(unsupported, sourced)) if sourced else None,
    )


def percent(found: Iterable[object]) -> float:
    return 100 * fmean(map(bool, found))
