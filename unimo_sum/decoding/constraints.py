"""What a summary may not do. The search asks only about the tokens that it is about to keep."""

import re
import unicodedata
from functools import cached_property
from itertools import pairwise

import numpy as np

from unimo_sum.metrics.units import segmenter
from unimo_sum.postprocess.render import render
from unimo_sum.settings import DecodingSettings
from unimo_sum.tokenizer.scripts import has_han
from unimo_sum.tokenizer.source import Source

Tokens = tuple[int, ...]
BRACKETS = ("“”", "‘’", "《》", "〈〉", "「」", "『』", "（）", "【】", "〔〕", "()", "[]", "{}", '""')


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def banned_pattern(words: tuple[str, ...]) -> re.Pattern[str] | None:
    """A Latin word is banned as a whole word, so that `art` leaves `start` alone."""
    patterns = [
        "(?<![a-z])" * word[0].isascii() + r"\s*".join(map(re.escape, word.split())) + "(?![a-z])" * word[-1].isascii()
        for word in (fold(word).strip() for word in words)
        if word
    ]
    return re.compile("|".join(patterns)) if patterns else None


def as_string(tokens: Tokens | list[int]) -> str:
    """One character a token, for Python's substring search."""
    return "".join(map(chr, tokens))


class Constraints:
    def __init__(self, source: Source, settings: DecodingSettings, copy_head: bool) -> None:
        self.source, self.settings, self.copy_head = source, settings, copy_head
        self.end = source.tokenizer.mask_token_id
        self.source_string = as_string(source.copy_ids)
        self.banned = banned_pattern(settings.banned_words)
        self.texts: dict[Tokens, str] = {}
        self.closer_of: dict[int, int | None] = {}
        self.closers: set[int] = set()
        if settings.close_brackets:
            vocab, unknown = source.tokenizer.vocab, source.unknown if copy_head else {}
            for pair in BRACKETS:
                opener, closer = (vocab.get(mark, unknown.get(mark)) for mark in pair)
                if opener is not None:
                    self.closer_of[opener] = closer
                if closer is not None and pair != "‘’":  # which is also an apostrophe
                    self.closers.add(closer)

    @property
    def ways_out(self) -> list[int]:
        """Tokens that may be the only ones allowed, however unlikely they are."""
        return [self.end, *(closer for closer in self.closer_of.values() if closer is not None)]

    def penalize(self, beams: list[Tokens], ids: np.ndarray, scores: np.ndarray) -> None:
        if self.settings.repetition_penalty != 1:
            for tokens, beam_ids, beam_scores in zip(beams, ids, scores, strict=True):
                written = as_string(tokens)
                repeats = [ord(token) for token in set(written) if self.repeats(written + token, 1)]
                beam_scores[(beam_ids[:, None] == repeats).any(1)] *= self.settings.repetition_penalty

    def repeats(self, written: str, size: int) -> bool:
        """Whether the last `size` tokens came before, other than in a passage that the source has as it stands."""
        earlier = written.rfind(written[-size:], 0, -1) if len(written) > size else -1
        return earlier >= 0 and written[earlier:] not in self.source_string

    def still_open(self, tokens: Tokens) -> list[int | None] | None:
        """The closing marks that are owed, or None if one closes nothing."""
        owed: list[int | None] = []
        for token in tokens if self.closer_of else ():
            if owed and token == owed[-1]:
                owed.pop()
            elif token in self.closer_of:
                owed.append(self.closer_of[token])
            elif token in self.closers:
                return None
        return owed

    @cached_property
    def cut_endings(self) -> set[tuple[int, int]]:
        """The pairs of tokens that the source has only with the rest of a Chinese word after them."""
        text, ids = self.source.text, self.source.copy_ids
        if not has_han(text):
            return set()
        inside = {
            at
            for word, start, end in segmenter().tokenize(text, HMM=False)
            if has_han(word)
            for at in range(start + 1, end)
        }
        pairs = list(zip(pairwise(ids), (end in inside for _, end in self.source.offsets[1:]), strict=True))
        return {pair for pair, cut in pairs if cut} - {pair for pair, cut in pairs if not cut}

    def chops(self, tokens: Tokens) -> bool:
        """Whether ending here would leave half of a word, as a tight --max_chars tempts a model to."""
        return bool(self.settings.max_chars) and tokens[-2:] in self.cut_endings

    def text_of(self, tokens: Tokens) -> str:
        if tokens not in self.texts:
            self.texts[tokens] = render(tokens, self.source, self.copy_head)
        return self.texts[tokens]

    def long_enough(self, tokens: Tokens) -> bool:
        """Half of --max_chars is enough too, or there would be too few places to end."""
        limit = self.settings.max_chars
        return len(tokens) >= self.settings.min_dec_len or bool(limit and 2 * len(self.text_of(tokens)) >= limit)

    def allow(self, tokens: Tokens, token: int) -> bool:
        settings = self.settings
        if token == self.end:
            return self.long_enough(tokens) and not self.still_open(tokens)
        tokens = (*tokens, token)
        owed = self.still_open(tokens)
        if owed is None or None in owed or len(tokens) + len(owed) > settings.max_dec_len:
            return False
        if settings.no_repeat_ngram_size and self.repeats(as_string(tokens), settings.no_repeat_ngram_size):
            return False
        if self.banned or settings.max_chars:
            text = self.text_of(tokens)
            if settings.max_chars and len(text) + len(owed) > settings.max_chars:
                return False
            return not (self.banned and self.banned.search(fold(text)))
        return True
