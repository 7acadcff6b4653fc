"""A longest common subsequence, chosen among equals as the ROUGE packages choose it.

RapidFuzz finds one as long, but not always the same one, and summary-level ROUGE-L depends on which.
"""

from collections.abc import Iterator

from unimo_sum.metrics.units import Units


def lcs_rows(down: Units, across: Units) -> Iterator[tuple[int, int]]:
    """The rows of the dynamic-programming table, each held in the bits of two integers.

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


def lcs_indices(down: Units, across: Units) -> Iterator[int]:
    """The indices in `across` of the subsequence, last first. At a tie it is `across` that gives up a unit."""
    width = len(across)
    for unit, (matches, steps) in zip(reversed(down), reversed(list(lcs_rows(down, across))), strict=True):
        # Walk left along the row to a match, or to a step, which must have come from the row above.
        width = ((matches | steps) & ((1 << width) - 1)).bit_length()
        if width and across[width - 1] == unit:
            width -= 1
            yield width
