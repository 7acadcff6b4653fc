"""What a summary must say, must not say, and must not say twice."""

from collections.abc import Sequence
from functools import cached_property

from unimo_sum.decoding.constraints.base import Constraint, Debt
from unimo_sum.decoding.draft import Draft, Written
from unimo_sum.text.codec import Tokens, as_string
from unimo_sum.text.folding import banned_pattern, fold
from unimo_sum.text.tokenizer.spacing import is_in_word


class Gaps(Constraint):
    """A token for a space or a line break stands between words, or it would only pad the summary unseen."""

    def allows(self, written: Written) -> bool:
        gaps, tokens = self.draft.speller.gaps, written.tokens
        if tokens[-1] not in gaps:
            return True
        if written.added == "\n" and not self.draft.prompt.is_abstract and not self.draft.is_abstract:
            return False
        is_first = len(tokens) == 1 or (len(tokens) == len(self.draft.opening) + 1 and self.settings.prefix[-1:] == " ")
        return not (is_first or tokens[-2] in gaps or len(tokens) == self.settings.max_dec_len)

    def allows_end(self, written: Written) -> bool:
        return written.added != " "  # an abstract's last line does end with a break


class OneStart(Constraint):
    """BART often writes its opening mark again. Transformers lets it, at the cost of a beam and of unseen tokens."""

    def allows(self, written: Written) -> bool:
        return written.tokens[-1] not in self.draft.prompt.forced


class NoRepeats(Constraint):
    """No run of so many tokens comes twice, other than in a passage that the source has as it stands."""

    def __init__(self, draft: Draft, size: int) -> None:
        super().__init__(draft)
        self.size = size

    @cached_property
    def exempt(self) -> list[str]:
        keywords = (tokens for spellings in self.draft.keywords.values() for tokens in spellings)
        return [as_string(tokens) for tokens in (tuple(self.draft.prompt.source_ids), *keywords)]

    def allows(self, written: Written) -> bool:
        tokens = written.tokens
        return tokens.index(tokens[-1]) == len(tokens) - 1 or not self.is_repeat(tokens)

    def is_repeat(self, tokens: Tokens) -> bool:
        string = as_string(tokens)
        earlier = string.rfind(string[-self.size :], 0, -1) if len(string) > self.size else -1
        return earlier >= 0 and not any(string[earlier:] in passage for passage in self.exempt)


class BannedWords(Constraint):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.pattern = banned_pattern(self.settings.banned_words)

    def allows(self, written: Written) -> bool:
        return not (self.pattern and self.pattern.search(fold(self.draft.printed(written.tokens))))


class Keywords(Constraint):
    hastens = True

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.needs = [token for spellings in draft.keywords.values() for tokens in spellings for token in tokens]

    def debts(self, written: Written) -> Sequence[Debt]:
        """Only one keyword counts as begun, and the others at their longest, so that writing one lowers the sum."""
        string, missing = as_string(written.tokens), []
        for word, spellings in self.draft.keywords.items():
            if word not in written.text and not any(as_string(tokens) in string for tokens in spellings):
                ways = [(self.rest_of(tokens, written), tokens) for tokens in self.fitting(spellings, written)]
                begun = [rest for rest, tokens in ways if rest != tokens]
                missing.append((spellings[-1], min(begun, key=len, default=None), [rest[0] for rest, _ in ways]))
        missing.sort(key=lambda each: len(each[1]) - len(each[0]) if each[1] else 0)
        return [
            Debt(len(rest), len(self.text_of(rest, written.partial)), leads, is_begun=True)
            if rest and not rank
            else Debt(len(whole), len(self.text_of(whole)), leads)
            for rank, (whole, rest, leads) in enumerate(missing)
        ]

    def fitting(self, spellings: list[Tokens], written: Written) -> list[Tokens]:
        """The spellings that would not run into the word before them. The last always has its own space."""
        first = spellings[0]
        begun = self.text_of(first[: len(first) - len(self.rest_of(first, written))])
        return spellings[-1:] if is_in_word(written.text.removesuffix(begun)[-1:]) else spellings

    def text_of(self, tokens: Tokens, partial: bytes = b"") -> str:
        return b"".join([partial, *(self.draft.speller.piece(token, "") for token in tokens)]).decode(errors="ignore")

    def rest_of(self, tokens: Tokens, written: Written) -> Tokens:
        begun = next((size for size in range(len(tokens) - 1, 0, -1) if written.tokens[-size:] == tokens[:size]), 0)
        return tokens[begun:]

    def allows(self, written: Written) -> bool:
        """What follows a break may be only a reply's explanation, which is not printed."""
        return "\n" not in written.added or self.draft.is_abstract or not self.debts(written)

    def allows_end(self, written: Written) -> bool:
        if self.debts(written):
            return False
        return all(word in self.draft.printed(written.tokens) for word in self.settings.keywords)
