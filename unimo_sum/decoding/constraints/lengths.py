"""How long a summary is, in tokens, characters and sentences."""

from collections.abc import Callable, Sequence

from unimo_sum.decoding.constraints.base import Constraint, Debt
from unimo_sum.decoding.draft import Draft, Written
from unimo_sum.text.folding import fold
from unimo_sum.text.sentences import SENTENCE_MARKS, whole_sentences

STOPS = frozenset(SENTENCE_MARKS + "\n")
NEAR_A_STOP = 3  # characters; spelling a long summary is slow, and the count of its sentences changes only there
LONGEST_DEBT = 6  # tokens, without keywords: the bytes of two closing marks


class MinLength(Constraint):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.hastens = bool(self.settings.min_chars)

    def allows_end(self, written: Written) -> bool:
        draft, settings, length = self.draft, self.settings, len(written.tokens)
        if settings.prefix and draft.printed(written.tokens) == settings.prefix:  # which alone is no summary
            return len(settings.prefix) == settings.max_chars
        if settings.min_chars and len(draft.printed(written.tokens)) < settings.min_chars:
            return False
        if length >= settings.min_dec_len or settings.num_sentences:
            return True
        if not settings.max_chars:
            return False
        # A whole sentence or half of the limit is enough too, or there would be too few places to end.
        return draft.is_abstract or 2 * len(draft.printed(written.tokens)) >= settings.max_chars


class Room(Constraint):
    """What has been written fits the limits, and so does what is owed."""

    def __init__(self, draft: Draft, debts: Callable[[Written], Sequence[Debt]]) -> None:
        super().__init__(draft)
        self.owed, self.hastens = debts, bool(self.settings.max_chars)
        is_tight = self.settings.max_chars or self.settings.keywords
        self.surely_fits = 0 if is_tight else self.settings.max_dec_len - LONGEST_DEBT

    def allows(self, written: Written) -> bool:
        length, settings = len(written.tokens), self.settings
        if length <= self.surely_fits:
            return True
        tokens, characters, is_partial = 0, 0, bool(written.partial)
        for debt in self.owed(written):
            tokens, characters = tokens + debt.tokens, characters + debt.characters
            is_partial &= not debt.is_begun
        if is_partial:  # at worst a token a byte; the first byte says how many there are
            tokens += 2 + (written.partial[0] >= 0xE0) + (written.partial[0] >= 0xF0) - len(written.partial)
            characters += 1
        if length + tokens > settings.max_dec_len:
            return False
        if not settings.max_chars:
            return True
        return len(self.draft.printed(written.tokens)) + characters <= settings.max_chars


class Sentences(Constraint):
    """An abstract is whole sentences, none twice, and as many as were asked for."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.wanted, self.hastens = self.settings.num_sentences, bool(self.settings.num_sentences)
        self.needs = [token for mark in "。." for token in draft.speller.mark(mark)] if self.wanted else ()

    def split(self, written: Written) -> tuple[list[str], str]:
        """The whole sentences, and the start of the next."""
        text = self.draft.printed(written.tokens)
        whole, rest = whole_sentences(text + "\n" if written.text.endswith("\n") else text)
        return whole, rest or written.partial.decode(errors="replace")

    def are_too_many(self, written: Written) -> bool:
        if not self.wanted or STOPS.isdisjoint(written.text[-len(written.added) - NEAR_A_STOP :]):
            return False
        whole, rest = self.split(written)
        return len(whole) + bool(rest) > self.wanted

    def allows(self, written: Written) -> bool:
        if not STOPS.isdisjoint(written.added):
            if written.text.endswith(("。。", "。.")):
                return False
            whole, text = self.split(written)[0], self.draft.printed(written.tokens)
            has_words = all(any(map(str.isalnum, sentence)) for sentence in whole[-1:])
            if not has_words or len(set(map(fold, whole))) < len(whole):
                return False
            owes = len(text) < self.settings.min_chars or not all(word in text for word in self.settings.keywords)
            if owes and len(whole) == self.wanted:  # nothing could follow the last sentence
                return False
        return not self.are_too_many(written)

    def allows_end(self, written: Written) -> bool:
        if STOPS.isdisjoint(written.text[-NEAR_A_STOP:]):
            return False
        whole, rest = self.split(written)
        return not rest and len(whole) == (self.wanted or max(len(whole), 1))

    def overflows(self, written: Written) -> bool:
        """Left to choose among the tokens that fit, it would put a stop in mid-sentence, or run on to avoid one."""
        limit = self.settings.max_chars
        return self.are_too_many(written) or bool(limit and len(self.draft.printed(written.tokens)) > limit)

    def mended(self, text: str) -> str:
        """The text less an unfinished last sentence, unless that is all there is."""
        whole, rest = whole_sentences(text)
        return text.removesuffix(rest).rstrip() if whole else text
