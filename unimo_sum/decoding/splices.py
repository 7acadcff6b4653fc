"""`--splice_penalty`: a price on joining distant parts of the source, which is how most untrue headlines are made."""

from bisect import bisect
from collections import defaultdict
from itertools import accumulate

import numpy as np

from unimo_sum.decoding.draft import Draft, Tokens
from unimo_sum.tokenizer.sentences import split_sentences

MOST_PLACES = 8  # at which a summary is taken to be copying, so that a long source's common pairs stay cheap
VERBATIM = 0.5  # splices that an unbroken copy pays, or the penalty would make copying a sentence the best headline


class Splices:
    """Two tokens in a row that the source has too are a copy of that place.

    From one copy to the next, going back is a splice, and so is changing sentence. Skipping ahead is free.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft, source = draft, draft.source
        ends = list(accumulate(map(len, split_sentences(source.text))))
        self.sentences = [bisect(ends, start) for start, _ in source.offsets]
        self.followers: dict[int, dict[int, list[int]]] = defaultdict(dict)  # each token's, and their places
        for place in range(2, len(source.copy_ids) - 1):
            self.followers[source.copy_ids[place - 1]].setdefault(source.copy_ids[place], []).append(place)
        self.written = "".join(map(chr, source.copy_ids))
        self.copying: dict[Tokens, list[int]] = {}

    def count(self, earlier: list[int], place: int) -> int:
        """The fewest splices from one of the earlier places to this one."""
        return min(((place <= at) + (self.sentences[place] != self.sentences[at]) for at in earlier), default=0)

    def places(self, tokens: Tokens) -> list[int]:
        """Where the last copy in `tokens` may end, by the fewest splices."""
        if len(tokens) < 2:
            return []
        if tokens not in self.copying:
            earlier = self.places(tokens[:-1])
            counts = {place: self.count(earlier, place) for place in self.followers[tokens[-2]].get(tokens[-1], ())}
            fewest = min(counts.values(), default=0)
            self.copying[tokens] = [place for place in counts if counts[place] == fewest][:MOST_PLACES] or earlier
        return self.copying[tokens]

    def charge(self, tokens: Tokens, ids: np.ndarray, log_probs: np.ndarray) -> None:
        """Lower the scores of one beam's choices in place."""
        penalty, tokens = self.draft.settings.splice_penalty, tokens[len(self.draft.prefix) :]
        if earlier := self.places(tokens):
            for token, places in self.followers[tokens[-1]].items():
                if count := min(self.count(earlier, place) for place in places):
                    log_probs[ids == token] -= penalty * count
        if "".join(map(chr, tokens)) in self.written:
            log_probs[ids == self.draft.end] -= penalty * VERBATIM
