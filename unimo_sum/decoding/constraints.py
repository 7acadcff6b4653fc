"""What a summary may not do. The search asks only about the tokens that it is about to keep."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np

from unimo_sum.decoding.abstracts import Sentences
from unimo_sum.decoding.draft import Draft, Tokens, as_string
from unimo_sum.decoding.splices import Splices
from unimo_sum.decoding.whole_words import SourceNumbers, WordEnds

LONG_PHRASE = 12  # tokens that an abstract does not repeat, unless --no_repeat_ngram_size says otherwise
BRACKETS = ("“”", "‘’", "《》", "〈〉", "「」", "『』", "（）", "【】", "〔〕", "()", "[]", "{}", '""')


class Constraint(Protocol):
    def allows(self, tokens: Tokens, token: int) -> bool:
        """Whether `token`, which may be the end mark, can follow `tokens`."""


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass
class MinLength:
    draft: Draft

    def allows(self, tokens: Tokens, token: int) -> bool:
        settings = self.draft.settings
        if token != self.draft.end:
            return True
        if self.draft.prefix and len(tokens) == len(self.draft.prefix):  # a prefix alone is no summary
            return len(self.draft.text(tokens)) == settings.max_chars
        if settings.num_sentences:  # that sets the length
            return True
        # Half of --max_chars is enough too, or there would be too few places to end.
        limit = settings.max_chars
        return len(tokens) >= settings.min_dec_len or bool(limit and 2 * len(self.draft.text(tokens)) >= limit)


@dataclass
class MinChars:
    draft: Draft

    def allows(self, tokens: Tokens, token: int) -> bool:
        return token != self.draft.end or len(self.draft.text(tokens)) >= self.draft.settings.min_chars


class NoRepeats:
    def __init__(self, draft: Draft, size: int) -> None:
        self.size, self.exempt = size, [as_string(draft.source.copy_ids), *map(as_string, draft.keywords.values())]

    def allows(self, tokens: Tokens, token: int) -> bool:
        """False if the last `size` tokens came before, other than in a passage that the source has as it stands."""
        if token not in tokens:
            return True
        written = as_string((*tokens, token))
        earlier = written.rfind(written[-self.size :], 0, -1) if len(written) > self.size else -1
        return earlier < 0 or any(written[earlier:] in passage for passage in self.exempt)


class BannedWords:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.pattern = draft, banned_pattern(draft.settings.banned_words)

    def allows(self, tokens: Tokens, token: int) -> bool:
        return not (self.pattern and self.pattern.search(fold(self.draft.text((*tokens, token)))))


def banned_pattern(words: tuple[str, ...]) -> re.Pattern[str] | None:
    """A Latin word is banned as a whole word, so that `art` leaves `start` alone."""
    patterns = [
        "(?<![a-z])" * word[0].isascii() + r"\s*".join(map(re.escape, word.split())) + "(?![a-z])" * word[-1].isascii()
        for word in (fold(word).strip() for word in words)
        if word
    ]
    return re.compile("|".join(patterns)) if patterns else None


class Brackets:
    """Quotes and brackets close in order. One whose closing mark the model cannot write does not open."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.closer_of, self.closers = draft, dict[int, int | None](), set[int]()
        vocab, unknown = draft.source.tokenizer.vocab, draft.source.unknown if draft.can_copy else {}
        for pair in BRACKETS if draft.settings.close_brackets else ():
            opener, closer = (vocab.get(mark, unknown.get(mark)) for mark in pair)
            if opener is not None:
                self.closer_of[opener] = closer
            if closer is not None and pair != "‘’":  # which is also an apostrophe
                self.closers.add(closer)
        self.marks = {*self.closer_of, *self.closers}

    def still_open(self, tokens: Tokens) -> list[int] | None:
        """The places of the opening marks that have not been closed, or None if a mark closes nothing."""
        places: list[int] = []
        for place, token in () if self.marks.isdisjoint(tokens) else enumerate(tokens):
            steered = place < len(self.draft.prefix)  # the editor's `1)` is no fault
            if places and token == self.closer_of[tokens[places[-1]]]:
                places.pop()
            elif token in self.closer_of and not (steered and self.closer_of[token] is None):
                places.append(place)
            elif token in self.closers and not steered:
                return None
        return places

    def allows(self, tokens: Tokens, token: int) -> bool:
        if token == self.draft.end:
            return not self.still_open(tokens)
        if token not in self.marks:
            return True
        return self.closer_of.get(token, token) is not None and self.still_open((*tokens, token)) is not None


class Keywords:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.words = draft, {word: as_string(tokens) for word, tokens in draft.keywords.items()}

    def missing(self, tokens: Tokens) -> list[tuple[str, int, int]]:
        """Each keyword that is not there yet, its count of tokens, and how many of those `tokens` end with."""
        if not self.words:
            return []
        written = as_string(tokens)
        return [
            (word, len(own), next(size for size in reversed(range(len(own))) if written.endswith(own[:size])))
            for word, own in self.words.items()
            if own not in written
        ]

    def allows(self, tokens: Tokens, token: int) -> bool:
        return token != self.draft.end or all(word in self.draft.text(tokens) for word in self.draft.settings.keywords)


@dataclass
class Room:
    """What has been written fits the length limits, and so does what is owed: closing marks and keywords."""

    draft: Draft
    brackets: Brackets
    keywords: Keywords

    def allows(self, tokens: Tokens, token: int) -> bool:
        if token == self.draft.end:
            return True
        settings = self.draft.settings
        if not (settings.max_chars or settings.keywords) and 2 * len(tokens) + 2 <= settings.max_dec_len:
            return True  # even if every token opened a bracket
        tokens = (*tokens, token)
        closers, missing = len(self.brackets.still_open(tokens) or ()), self.keywords.missing(tokens)
        if len(tokens) + closers + sum(size - begun for _, size, begun in missing) > settings.max_dec_len:
            return False
        if not settings.max_chars:
            return True
        owed = sum(len(word) * (size - begun) // size for word, size, begun in missing)
        return len(self.draft.text(tokens)) + closers + owed <= settings.max_chars


class Constraints:
    """All that the settings ask of one source's summary."""

    def __init__(self, draft: Draft) -> None:
        self.draft, settings = draft, draft.settings
        self.brackets, self.keywords = Brackets(draft), Keywords(draft)
        self.words = WordEnds(draft) if settings.max_chars else None
        self.numbers = SourceNumbers(draft) if settings.whole_words else None
        self.sentences = Sentences(draft) if draft.is_abstract else None
        self.full = self.sentences.full if self.sentences else {}
        phrase = settings.no_repeat_ngram_size or LONG_PHRASE * draft.is_abstract
        wanted: list[Constraint | None] = [  # the cheap ones first
            MinLength(draft),
            MinChars(draft) if settings.min_chars else None,
            NoRepeats(draft, phrase) if phrase else None,
            self.brackets if settings.close_brackets else None,
            self.numbers,
            self.sentences,
            self.keywords if settings.keywords else None,
            Room(draft, self.brackets, self.keywords) if settings.constrained else None,
            BannedWords(draft) if settings.banned_words else None,
        ]
        self.rules = [rule for rule in wanted if rule]
        self.repeated_token = NoRepeats(draft, 1) if settings.repetition_penalty != 1 else None
        self.splices = Splices(draft, self.ways_out) if settings.splice_penalty else None

    @cached_property
    def ways_out(self) -> list[int]:
        """Tokens that may be the only ones allowed, however unlikely they are. A beam's choices start with these."""
        draft, closers = self.draft, [closer for closer in self.brackets.closer_of.values() if closer is not None]
        source = draft.source.copy_ids[1:-1] if draft.settings.whole_words or draft.settings.splice_penalty else ()
        return sorted({draft.end, *closers, *source, *draft.prefix, *chain(*draft.keywords.values())})

    def allows(self, tokens: Tokens, token: int) -> bool:
        if len(tokens) < len(self.draft.prefix):
            return token == self.draft.prefix[len(tokens)]
        if token == self.draft.end and tokens in self.full:
            return all(rule.allows(self.full[tokens], token) for rule in self.rules if not isinstance(rule, MinLength))
        for rule in self.rules:  # noqa: SIM110 - `all` takes twice as long, in the search's innermost call
            if not rule.allows(tokens, token):
                return False
        return True

    def owed(self, tokens: Tokens) -> int:
        """How many tokens must still be written, wherever the search sees fit."""
        return sum(size - begun for _, size, begun in self.keywords.missing(tokens))

    def owed_next(self, tokens: Tokens) -> list[int]:
        """The tokens that would lower that count."""
        return [self.draft.keywords[word][begun] for word, _, begun in self.keywords.missing(tokens)]

    def ends_well(self, tokens: Tokens) -> bool:
        """False if ending here leaves half of a word, as a tight --max_chars tempts a model to."""
        return self.words is None or self.words.is_whole(tokens)

    def trimmed(self, tokens: Tokens) -> Tokens:
        """What can be printed of a hypothesis that could not end: no half sentence or number, and no unclosed mark."""
        if self.sentences:
            tokens = self.sentences.trimmed(tokens)
        while tokens and self.numbers and not self.numbers.allows(tokens, self.draft.end):
            tokens = tokens[:-1]
        unclosed = {place for place in self.brackets.still_open(tokens) or () if place >= len(self.draft.prefix)}
        return tuple(token for place, token in enumerate(tokens) if place not in unclosed)

    def adjust(self, beams: list[Tokens], ids: np.ndarray, log_probs: np.ndarray) -> None:
        """Change the scores of the beams' choices in place: the prefix is certain, and repeats and splices pay."""
        if (length := len(beams[0])) < len(self.draft.prefix):
            log_probs[:] = np.where((ids == self.draft.prefix[length]) & (log_probs > -np.inf), 0, -np.inf)
            return
        if self.repeated_token:
            for tokens, own_ids, own_log_probs in zip(beams, ids, log_probs, strict=True):
                repeats = [token for token in set(tokens) if not self.repeated_token.allows(tokens, token)]
                own_log_probs[(own_ids[:, None] == repeats).any(1)] *= self.draft.settings.repetition_penalty
        if self.splices:
            self.splices.charge(beams, log_probs)
        if self.sentences:
            for tokens, own_ids, own_log_probs in zip(beams, ids, log_probs, strict=True):
                self.sentences.end_if_full(tokens, own_ids, own_log_probs, self.brackets.closers)
