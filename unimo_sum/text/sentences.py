"""Where sentences and clauses end."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from unimo_sum.text.scripts import has_cjk

HEADLINE_CLAUSES = 3  # at most
_CLOSERS = "\"'”’」』)）"
_SENTENCE_END = re.compile(
    rf"[。！？；\n][。！？{_CLOSERS}]*\s*"
    rf"|(?<=[^\x00-\x7f])[.!?;][{_CLOSERS}]*\s*"  # ASCII stops in Chinese
    r"|(?<!(?<!['’])\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|No|vs|al|Eq))(?<!\b(?:Mrs|Fig|Inc|Sec))"
    rf"[.!?][{_CLOSERS}]*\s+"
)
SENTENCE_MARKS = f"。！？.!?{_CLOSERS}"
_ABBREVIATION = re.compile(
    r"\b(?:Sen|Gov|Rep|Gen|Lt|Col|Sgt|Capt|Maj|Adm|Cmdr|Cpl|Det|Supt|Prof|Rev|Jr|Sr|Mt|Corp|Co|Ltd|Jan|Feb|Aug|Sept|Oct|Nov|Dec)$"
)
_CLAUSE_END = re.compile(r"[，、：]\s*|[,;:](?!\d)\s*")


def split_after(pattern: re.Pattern[str], text: str) -> list[str]:
    cuts = [0, *(match.end() for match in pattern.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def split_sentences(text: str) -> list[str]:
    """Sentences with the space that follows them, so that they join to the text."""
    return split_after(_SENTENCE_END, text)


def part_ends(parts: Iterable[str], offsets: Sequence[tuple[int, int]]) -> list[int]:
    """For each of the parts that make up a text, how many of the text's tokens start before its end."""
    return [bisect_left(offsets, (end,)) for end in accumulate(map(len, parts))]


def whole_sentences(summary: str) -> tuple[list[str], str]:
    """The sentences that have ended, and the rest. A semicolon ends none here, nor does the dot of `Sen.` or `第1.`."""
    cuts = [0]
    for end in _SENTENCE_END.finditer(summary + " "):
        mark, before = end[0][0], summary[max(end.start() - 5, 0) : end.start()]
        is_dot = mark == "." and (_ABBREVIATION.search(before) or (before[-1:].isdigit() and has_cjk(summary)))
        if "\n" in end[0] or not (mark in "；;" or is_dot):
            cuts.append(end.end())
    return [summary[start:end].strip() for start, end in pairwise(cuts)], summary[cuts[-1] :].strip()


def is_abstract(summary: str) -> bool:
    """Whether it has several lines, or ends with a stop after several sentences or, as Chinese may, many clauses."""
    is_long = len(split_sentences(summary)) > 1 or len(split_clauses(summary)) > HEADLINE_CLAUSES
    return "\n" in summary or (is_long and not whole_sentences(summary)[1])


def split_clauses(text: str) -> list[str]:
    return split_after(_CLAUSE_END, text)
