"""`--close_brackets`: quotes and brackets close in order, and none is empty."""

import re
from collections.abc import Sequence

from unimo_sum.decoding.constraints.base import Constraint, Debt
from unimo_sum.decoding.draft import Draft, Written
from unimo_sum.text.scripts import CLOSER_OF

MARK = re.compile(f"[{re.escape(''.join([*CLOSER_OF, *CLOSER_OF.values()]))}]")
APOSTROPHE = "’"


class Brackets(Constraint):
    """One whose closing mark the model cannot write does not open."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.closers = {opener: draft.speller.mark(closer) for opener, closer in CLOSER_OF.items()}
        self.needs = [token for tokens in self.closers.values() for token in tokens]
        self.prefix_marks = len(MARK.findall(self.settings.prefix))

    def still_open(self, text: str) -> list[int] | None:
        """The places of the marks that have not been closed, or None if one is out of place."""
        places: list[int] = []
        for number, found in enumerate(MARK.finditer(text)):
            mark, is_editors = found[0], number < self.prefix_marks  # whose `1)` is no fault
            if places and mark == CLOSER_OF[text[places[-1]]]:
                pair = text[places.pop() : found.end()]
                if not (pair[1:-1].strip() or is_editors or (pair.isascii() and pair in self.draft.article)):
                    return None
            elif self.closers.get(mark):
                places.append(found.start())
            elif not (is_editors or mark == APOSTROPHE):
                return None
        return places

    def allows(self, written: Written) -> bool:
        return not MARK.search(written.added) or self.still_open(written.text) is not None

    def allows_end(self, written: Written) -> bool:
        return not self.debts(written)

    def debts(self, written: Written) -> Sequence[Debt]:
        text = written.text
        if not MARK.search(text):
            return ()
        # One that has just opened owes a word too.
        owed = [Debt(len(self.closers[text[place]]), 1) for place in self.still_open(text) or ()]
        return [*owed, Debt(1, 1)] if owed and text[-1] in CLOSER_OF and text[-1] != '"' else owed

    def mended(self, text: str) -> str:
        unclosed = {place for place in self.still_open(text) or () if place >= len(self.settings.prefix)}
        return "".join(character for place, character in enumerate(text) if place not in unclosed)
