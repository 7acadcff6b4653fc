"""Which stretches of a source a summary copies, for highlighting."""

import re

from unimo_sum.text.scripts import CJK, has_han

_UNIT = re.compile(rf"\d+(?:[.,]\d+)*|[^\W\d_{CJK}]+|\S")  # a number, a word, or any other character
_MIN_LONE_WORD = 5  # shorter English words match by chance
_ANCHOR_UNITS = 16  # a copied stretch is looked for at the first place that has its first units


def copied_spans(summary: str, source: str) -> list[tuple[int, int]]:
    """Sorted, disjoint character spans of `source`. Case and spacing are ignored; words and numbers match whole."""
    units = [unit.lower() for unit in _UNIT.findall(summary)]
    matches = list(_UNIT.finditer(source))
    # With one character for each unit, a phrase is a short string.
    codes = {unit: chr(number) for number, unit in enumerate(dict.fromkeys(units), 1)}
    wanted = "".join(codes[unit] for unit in units)
    available = "".join([codes.get(match[0].lower(), "\0") for match in matches])
    min_lone = 2 if has_han(summary) else _MIN_LONE_WORD
    first_place = _first_places(wanted, available)

    spans, start = [], 0
    while start < len(units):
        anchor = wanted[start : start + _ANCHOR_UNITS]
        while anchor and anchor not in first_place:
            anchor = anchor[:-1]
        words = [unit for unit in units[start : start + len(anchor)] if unit[0].isalnum()]
        if len(words) > 1 or (words and len(words[0]) >= min_lone):
            place = end = first_place[anchor]
            while start < len(wanted) and available.startswith(wanted[start], end):
                start, end = start + 1, end + 1
            spans.append((matches[place].start(), matches[end - 1].end()))
        else:
            start += 1
    return _merged(spans)


def _first_places(wanted: str, available: str) -> dict[str, int]:
    """Where each short phrase of `wanted` first stands in `available`, found in one pass over each."""
    sizes = range(1, _ANCHOR_UNITS + 1)
    phrases = {wanted[start : start + size] for start in range(len(wanted)) for size in sizes}
    places: dict[str, int] = {}
    for place in range(len(available)):
        for size in sizes:
            if (phrase := available[place : place + size]) not in phrases:
                break
            places.setdefault(phrase, place)
    return places


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
