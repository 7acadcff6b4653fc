"""The constraint on a summary of several sentences: whole ones, none twice, and as many as were asked for."""

import numpy as np

from unimo_sum.decoding.draft import Draft, Tokens
from unimo_sum.text.sentences import SENTENCE_MARKS, whole_sentences


class Sentences:
    def __init__(self, draft: Draft) -> None:
        self.draft, tokenizer = draft, draft.source.tokenizer
        self.wanted, self.line_id = draft.settings.num_sentences, tokenizer.wordpiece.line_id
        self.marks = {tokenizer.vocab.get(mark, draft.source.unknown.get(mark)) for mark in SENTENCE_MARKS}
        self.marks |= {self.line_id, tokenizer.wordpiece.space_id}
        self.full: dict[Tokens, Tokens] = {}  # beams that must end, and what is kept of each

    def split(self, tokens: Tokens) -> tuple[list[str], str]:
        """The whole sentences, and the start of the next."""
        return whole_sentences(self.draft.text(tokens) + "\n" * (tokens[-1:] == (self.line_id,)))

    def are_too_many(self, tokens: Tokens) -> bool:
        # Spelling a long summary is slow, and the count changes only near a mark.
        if not self.wanted or self.marks.isdisjoint(tokens[-3:]):
            return False
        whole, rest = self.split(tokens)
        return len(whole) + bool(rest) > self.wanted

    def allows(self, tokens: Tokens, token: int) -> bool:
        if token == self.draft.end:
            whole, rest = self.split(tokens)
            return not rest and len(whole) == (self.wanted or max(len(whole), 1))
        tokens = (*tokens, token)
        if token in self.marks:
            whole, settings, text = self.split(tokens)[0], self.draft.settings, self.draft.text(tokens)
            has_words = all(any(map(str.isalnum, sentence)) for sentence in whole[-1:])
            if not has_words or len(set(map(str.casefold, whole))) < len(whole):
                return False
            owes = len(text) < settings.min_chars or not all(word in text for word in settings.keywords)
            if owes and len(whole) == self.wanted:  # nothing could follow the last sentence
                return False
        return not self.are_too_many(tokens)

    def trimmed(self, tokens: Tokens) -> Tokens:
        """The tokens less an unfinished last sentence, unless that is all there is."""
        count = len(self.split(tokens)[0])
        for size in range(len(tokens), len(self.draft.prefix), -1) if count else ():
            if tokens[size - 1] in self.marks:
                whole, rest = self.split(tokens[:size])
                if len(whole) == count and not rest:
                    return tokens[:size]
        return tokens

    def end_if_full(self, tokens: Tokens, ids: np.ndarray, log_probs: np.ndarray, closers: set[int]) -> None:
        """An abstract with no room for its likeliest token ends, at that token's price, with its last whole sentence.

        Left to choose among the tokens that fit, it would put a full stop in mid-sentence, or run on to avoid one.
        """
        best, limit = log_probs.argmax(), self.draft.settings.max_chars
        longer = (*tokens, int(ids[best]))
        if self.are_too_many(longer) or (limit and len(self.draft.text(longer)) > limit):
            self.full[tokens] = self.trimmed(tokens)
            log_probs[(ids == self.draft.end) & (log_probs > -np.inf)] = log_probs[best]
            log_probs[~np.isin(ids, [self.draft.end, *closers])] = -np.inf
