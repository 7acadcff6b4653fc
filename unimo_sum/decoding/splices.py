"""`--splice_penalty`: a price on joining distant parts of the source, which is how most untrue headlines are made."""

import re
from bisect import bisect
from collections import defaultdict
from itertools import accumulate

import numpy as np

from unimo_sum.decoding.draft import Draft, Tokens, as_string
from unimo_sum.tokenizer.sentences import split_clauses, split_sentences
from unimo_sum.tokenizer.source import Source

GOES_ON = re.compile(r"\w| [A-Za-z]")  # after a token that is not the last of its clause
MOST_PLACES = 8  # at which a summary is taken to be copying, so that a long source's common pairs stay cheap
BROKEN_CLAUSE = 0.5  # of a splice: to end within a clause, or to leave it there for another
VERBATIM = 0.5  # of a splice: an unbroken copy pays too, or copying a sentence would make the best headline


def part_numbers(parts: list[str], source: Source) -> list[int]:
    """Which of the parts of the source's text each token is in."""
    ends = list(accumulate(map(len, parts)))
    return [bisect(ends, start) for start, _ in source.offsets]


class Splices:
    """Two tokens in a row that the source has too are a copy of that place.

    From one copy to the next, going back is a splice, and so is changing sentence. Skipping ahead in a clause is free.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft, source = draft, draft.source
        sentences = split_sentences(source.text)
        self.sentences = part_numbers(sentences, source)
        self.clauses = part_numbers([clause for each in sentences for clause in split_clauses(each)], source)
        self.goes_on = [GOES_ON.match(source.text, end) is not None for _, end in source.offsets]
        self.followers: dict[int, dict[int, list[int]]] = defaultdict(dict)  # each token's, and their places
        for place in range(2, len(source.copy_ids) - 1):
            self.followers[source.copy_ids[place - 1]].setdefault(source.copy_ids[place], []).append(place)
        self.written = as_string(source.copy_ids)
        self.copying: dict[Tokens, tuple[int, ...]] = {}
        self.known_costs: dict[tuple[int, tuple[int, ...]], dict[int, float]] = {}

    def between(self, left: int, entered: int) -> float:
        if self.sentences[left] != self.sentences[entered]:
            return 1 + (entered <= left)
        return (entered <= left) + BROKEN_CLAUSE * (self.goes_on[left] and self.clauses[left] != self.clauses[entered])

    def count(self, earlier: tuple[int, ...], place: int) -> float:
        """The fewest splices from one of the earlier places to this one."""
        return min((self.between(at, place) for at in earlier), default=0)

    def places(self, tokens: Tokens) -> tuple[int, ...]:
        """Where the last copy in `tokens` may end, by the fewest splices."""
        if len(tokens) < 2:
            return ()
        if tokens not in self.copying:
            earlier = self.places(tokens[:-1])
            counts = {place: self.count(earlier, place) for place in self.followers[tokens[-2]].get(tokens[-1], ())}
            fewest = min(counts.values(), default=0)
            self.copying[tokens] = tuple(at for at in counts if counts[at] == fewest)[:MOST_PLACES] or earlier
        return self.copying[tokens]

    def costs(self, last: int, earlier: tuple[int, ...]) -> dict[int, float]:
        """The splices that each token would make after `last`, if it makes any. Beams keep coming to the same place."""
        if (last, earlier) not in self.known_costs:
            counts = {token: min(self.count(earlier, at) for at in own) for token, own in self.followers[last].items()}
            self.known_costs[last, earlier] = {token: count for token, count in counts.items() if count}
        return self.known_costs[last, earlier]

    def charge(self, tokens: Tokens, ids: np.ndarray, log_probs: np.ndarray) -> None:
        """Lower the scores of one beam's choices in place. A token's first place among `ids` is the one that counts."""
        tokens, ending, costs = tokens[len(self.draft.prefix) :], 0.0, {}
        if earlier := self.places(tokens):
            costs = self.costs(tokens[-1], earlier)
            if tokens[-1] in self.followers[tokens[-2]] and all(map(self.goes_on.__getitem__, earlier)):
                ending += BROKEN_CLAUSE
        if as_string(tokens) in self.written:
            ending += VERBATIM
        choices = ids.tolist() if costs or ending else []
        for token, count in (*costs.items(), (self.draft.end, ending)):
            if count and token in choices:
                log_probs[choices.index(token)] -= self.draft.settings.splice_penalty * count
