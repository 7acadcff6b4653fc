"""Which stretches of a source a summary copies, for highlighting."""

import re

from unimo_sum.tokenizer.scripts import CJK, has_han

_UNIT = re.compile(rf"\d+(?:[.,]\d+)*|[^\W\d_{CJK}]+|\S")  # a number, a word, or any other character
_MIN_LONE_WORD = 5  # shorter English words match by chance


def copied_spans(summary: str, source: str) -> list[tuple[int, int]]:
    """Sorted, disjoint character spans of `source`. Case and spacing are ignored; words and numbers match whole."""
    units = [unit.lower() for unit in _UNIT.findall(summary)]
    matches = list(_UNIT.finditer(source))
    # With one character for each unit, str.find does the searching.
    codes = {unit: chr(number) for number, unit in enumerate(dict.fromkeys(units), 1)}
    wanted = "".join(codes[unit] for unit in units)
    available = "".join([codes.get(match[0].lower(), "\0") for match in matches])
    min_lone = 2 if has_han(summary) else _MIN_LONE_WORD

    spans, start = [], 0
    while start < len(units):
        length, place = 0, 0
        while start + length < len(units) and (found := available.find(wanted[start : start + length + 1], place)) >= 0:
            length, place = length + 1, found
        words = [unit for unit in units[start : start + length] if unit[0].isalnum()]
        if len(words) > 1 or (words and len(words[0]) >= min_lone):
            spans.append((matches[place].start(), matches[place + length - 1].end()))
            start += length
        else:
            start += 1
    return _merged(spans)


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
