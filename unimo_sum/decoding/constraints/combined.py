"""All that the settings ask of one source's summary, as the search sees it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unimo_sum.decoding.constraints.base import Constraint, Debt
from unimo_sum.decoding.constraints.brackets import Brackets
from unimo_sum.decoding.constraints.lengths import MinLength, Room, Sentences
from unimo_sum.decoding.constraints.whole_words import Endings, LatinWords, Quantities
from unimo_sum.decoding.constraints.wording import BannedWords, Gaps, Keywords, NoRepeats, OneStart
from unimo_sum.decoding.draft import Draft, Written
from unimo_sum.text.codec import Tokens

LONG_PHRASE = 12  # tokens that an abstract does not repeat, unless --no_repeat_ngram_size says otherwise


def constraints_for(draft: Draft, debts: Callable[[Written], Sequence[Debt]]) -> list[Constraint]:
    """Those that the settings turn on, the cheap ones first."""
    settings = draft.settings
    phrase = settings.no_repeat_ngram_size or (LONG_PHRASE if draft.is_abstract else 0)
    wanted = [
        MinLength(draft),
        Gaps(draft) if draft.speller.gaps else None,
        OneStart(draft) if draft.prompt.forced and settings.guarded else None,
        NoRepeats(draft, phrase) if phrase else None,
        Brackets(draft) if settings.close_brackets else None,
        Quantities(draft) if settings.whole_words else None,
        LatinWords(draft) if settings.whole_words and draft.is_chinese else None,
        Sentences(draft) if draft.is_abstract else None,
        Keywords(draft) if settings.keywords else None,
        Room(draft, debts) if settings.guarded else None,
        BannedWords(draft) if settings.banned_words else None,
    ]
    return [each for each in wanted if each]


class Constraints:
    def __init__(self, draft: Draft) -> None:
        self.draft, settings = draft, draft.settings
        self.each = constraints_for(draft, self.debts)
        self.token_checks, self.end_checks = self.overriding("allows"), self.overriding("allows_end")
        self.creditors, self.overflow_checks = self.overriding("debts"), self.overriding("overflows")
        self.hastens, self.endings = any(each.hastens for each in self.each), Endings(draft)
        self.repeats = NoRepeats(draft, 1) if settings.repetition_penalty != 1 else None

        needs = {*draft.format.stop_ids, *draft.opening, *draft.prompt.listed}.union(
            *(each.needs for each in self.each)
        )
        self.listed = sorted(needs.union(draft.prompt.source_ids) if settings.splice_penalty else needs)
        self.columns = {token: column for column, token in enumerate(self.listed)}  # a beam's choices start with these
        self.price = draft.format.price(draft.prompt, settings, self.columns)

    def overriding(self, method: str) -> list[Any]:
        """That method of each constraint that has its own."""
        default = getattr(Constraint, method)
        return [getattr(each, method) for each in self.each if getattr(type(each), method) is not default]

    def extended(self, written: Written, token: int) -> Written | None:
        """What is written with one token more, or None if that is not allowed."""
        longer = self.draft.extended(written, token)
        if longer and len(longer.tokens) > len(self.draft.opening):
            for allows in self.token_checks:
                if not allows(longer):
                    return None
        return longer

    def allows_end(self, written: Written) -> bool:
        if written.partial or len(written.tokens) < len(self.draft.opening):
            return False
        for allows_end in self.end_checks:  # noqa: SIM110 - `all` takes twice as long, in the search's inner loop
            if not allows_end(written):
                return False
        return True

    def debts(self, written: Written) -> list[Debt]:
        debts: list[Debt] = []
        for owed in self.creditors:
            debts += owed(written)
        return debts

    def is_full(self, written: Written, likeliest: int) -> bool:
        longer = self.draft.extended(written, likeliest) if likeliest != self.draft.end else None
        return longer is not None and any(overflows(longer) for overflows in self.overflow_checks)

    def ends_well(self, written: Written) -> bool:
        return self.endings.is_whole(written.text)

    def breaks_off(self, tokens: Tokens, longer: Written) -> bool:
        return self.endings.breaks_off(self.draft.printed(tokens), self.draft.printed(longer.tokens))

    def last_ending(self, written: Written) -> Written | None:
        """The longest start of what is written that may end, and ends well."""
        starts = reversed(self.draft.starts_of(written.tokens))
        return next((start for start in starts if self.allows_end(start) and self.ends_well(start)), None)

    def mended(self, written: Written) -> str:
        text = self.draft.printed(written.tokens)
        for each in reversed(self.each):
            text = each.mended(text)
        return text

    def adjust(self, beams: Sequence[Written], ids: np.ndarray, log_probs: np.ndarray) -> None:
        """Change the scores of the beams' choices in place: the opening is certain, and repeats and prices are paid."""
        opening, length = self.draft.opening, len(beams[0].tokens)
        if length < len(opening):
            log_probs[:] = -np.inf
            log_probs[:, self.columns[opening[length]]] = 0
            return
        if self.repeats:
            for (tokens, *_), own_ids, own_log_probs in zip(beams, ids, log_probs, strict=True):
                repeated = [token for token in set(tokens) if self.repeats.is_repeat((*tokens, token))]
                own_log_probs[np.isin(own_ids, repeated)] *= self.draft.settings.repetition_penalty
        if self.price:
            self.price([beam.tokens[len(opening) :] for beam in beams], log_probs)
