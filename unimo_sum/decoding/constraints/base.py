"""One constraint. It overrides what concerns it, and is asked only about tokens that the search would keep."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from unimo_sum.decoding.draft import Draft, Written


class Debt(NamedTuple):
    """Something that must still be written."""

    tokens: int
    characters: int
    leads: Sequence[int] = ()  # tokens that the search should try next, since the model would not by itself
    is_begun: bool = False  # so it holds the rest of a character that is not whole yet


class Constraint:
    needs: Iterable[int] = ()  # tokens that must be among a beam's choices, however unlikely they are
    hastens = False  # the likeliest beams may have no way to end, so every place to end competes

    def __init__(self, draft: Draft) -> None:
        self.draft, self.settings = draft, draft.settings

    def allows(self, written: Written) -> bool:
        """Whether a summary may start so. All but the last token have passed already."""
        return True

    def allows_end(self, written: Written) -> bool:
        return True

    def debts(self, written: Written) -> Sequence[Debt]:
        return ()

    def overflows(self, written: Written) -> bool:
        """Whether a beam whose likeliest token makes this is full, and should end at the last place where it could."""
        return False

    def mended(self, text: str) -> str:
        """What can be printed of a text that could not end."""
        return text
