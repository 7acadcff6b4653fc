"""What two sequences of units share: n-grams, and a longest common subsequence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

Units = Sequence[str]


def ngrams(units: Units, n: int) -> Iterator[tuple[str, ...]]:
    return zip(*[units[start:] for start in range(n)], strict=False)


def shared_ngrams(prediction: Units, references: Sequence[Units], n: int) -> int:
    """How many of the prediction's n-grams match, each at most as often as any one reference has it."""
    predicted = list(ngrams(prediction, n))
    distinct = set(predicted)
    found = [list(filter(distinct.__contains__, ngrams(reference, n))) for reference in references]
    shared = set().union(*found)
    # Usually one side has each n-gram once, and sets are several times faster than counters.
    if len(distinct) == len(predicted) or len(shared) == sum(map(len, found)):
        return len(shared)
    return (Counter(predicted) & reduce(or_, map(Counter, found))).total()


def lcs_rows(down: Units, across: Units) -> Iterator[tuple[int, int]]:
    """The rows of the longest-common-subsequence table, each held in the bits of two integers.

    For each unit of `down`: where `across` has that unit, and where the row's value steps up by one.
    """
    places: dict[str, int] = {}
    for place, unit in enumerate(across):
        places[unit] = places.get(unit, 0) | 1 << place
    flat = whole_row = (1 << len(across)) - 1
    for unit in down:
        matches = places.get(unit, 0)
        gained = flat & matches
        flat = ((flat + gained) | (flat - gained)) & whole_row
        yield matches, flat ^ whole_row


def lcs_length(first: Units, second: Units) -> int:
    shorter, longer = sorted((first, second), key=len)
    last = 0
    for _, steps in lcs_rows(longer, shorter):
        last = steps
    return last.bit_count()


def lcs_units(down: Units, across: Units) -> set[str]:
    """The distinct units of one longest common subsequence: of equals, the one the `rouge` package picks."""
    found, width = set(), len(across)
    for unit, (matches, steps) in zip(reversed(down), reversed(list(lcs_rows(down, across))), strict=True):
        # Walk left along the row to a match, or to a step, which must have come from the row above.
        width = ((matches | steps) & ((1 << width) - 1)).bit_length()
        if width and across[width - 1] == unit:
            found.add(unit)
            width -= 1
    return found
