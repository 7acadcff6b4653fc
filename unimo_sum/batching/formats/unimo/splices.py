"""`--splice_penalty`: a price on joining distant parts of the source, which is how most untrue headlines are made."""

import re
from bisect import bisect
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unimo_sum.text.codec import Tokens, as_string
from unimo_sum.text.sentences import part_ends, split_clauses, split_sentences
from unimo_sum.text.tokenizer.source import Source

GOES_ON = re.compile(r"\w| [A-Za-z]")  # after a token that is not the last of its clause
MOST_PLACES = 8  # at which a summary is taken to be copying, so that a long source's common pairs stay cheap
BROKEN_CLAUSE = 0.5  # of a splice: to end within a clause, or to leave it there for another
BREAK = 1 / 3  # of a splice: any token but the first that makes no copy
NEW_TOKEN = 2 / 3  # more, if the source does not have it at all; or a long-trained model would invent to avoid splices
VERBATIM = 0.5  # of a splice: an unbroken copy pays too, or copying a sentence would make the best headline
Places = tuple[int, ...]
Copies = dict[int, tuple[float, Places]]  # for each token that would make a copy: its fewest splices, and where


class Standing(NamedTuple):
    """Where a summary stands in its source."""

    places: Places  # where its last copy may end
    copies: Copies
    ending: float  # the splices of ending here
    is_verbatim: bool


class Splices:
    """Two tokens in a row that the source has too are a copy of that place.

    From one copy to the next, going back is a splice, and so is changing sentence. Skipping ahead in a clause is none.
    """

    def __init__(self, source: Source, penalty: float, columns: Mapping[int, int], end: int) -> None:
        """A beam's choices start with the tokens of `columns`, among them the end mark and all of the source's."""
        self.source, self.penalty, self.columns, self.end_column = source, penalty, columns, columns[end]
        sentences = split_sentences(source.text)
        self.sentence_ends = part_ends(sentences, source.offsets)
        self.clause_ends = part_ends([clause for each in sentences for clause in split_clauses(each)], source.offsets)
        self.written = as_string(source.copy_ids)
        self.standings: dict[Tokens, Standing] = {(): Standing((), {}, VERBATIM, True)}
        self.known_copies: dict[tuple[int, Places], Copies] = {}  # beams keep coming to the same place

    def goes_on(self, place: int) -> bool:
        return GOES_ON.match(self.source.text, self.source.offsets[place][1]) is not None

    def between(self, left: int, entered: int) -> float:
        goes_back = entered <= left
        if bisect(self.clause_ends, left) == bisect(self.clause_ends, entered):
            return goes_back
        if bisect(self.sentence_ends, left) == bisect(self.sentence_ends, entered):
            return goes_back + BROKEN_CLAUSE * self.goes_on(left)
        return goes_back + 1

    def copies_after(self, last: int, earlier: Places) -> Copies:
        if (copies := self.known_copies.get((last, earlier))) is None:
            copies = self.known_copies[last, earlier] = {}
            place = 1  # past [CLS]
            while place := self.written.find(chr(last), place, -2) + 1:
                token = ord(self.written[place])
                count = min([self.between(at, place) for at in earlier]) if earlier else 0
                if token not in copies or count < copies[token][0]:
                    copies[token] = count, (place,)
                elif count == copies[token][0]:
                    copies[token] = count, (*copies[token][1], place)[:MOST_PLACES]
        return copies

    def standing(self, tokens: Tokens) -> Standing:
        if (now := self.standings.get(tokens)) is None:
            places, copies, _, is_verbatim = self.standing(tokens[:-1])
            is_verbatim = is_verbatim and as_string(tokens) in self.written
            ending = VERBATIM * is_verbatim
            if tokens[-1] in copies:
                places = copies[tokens[-1]][1]
                ending += BROKEN_CLAUSE * all(map(self.goes_on, places))
            now = self.standings[tokens] = Standing(places, self.copies_after(tokens[-1], places), ending, is_verbatim)
        return now

    def charge(self, beams: Sequence[Tokens], log_probs: np.ndarray) -> None:
        """Lower the scores of the beams' choices in place."""
        penalty, columns, usual = self.penalty, self.columns, BREAK if beams[0] else 0.0
        log_probs -= penalty * usual
        log_probs[:, len(columns) :] -= penalty * NEW_TOKEN
        for beam, tokens in enumerate(beams):
            now = self.standing(tokens)
            for token, (count, _) in now.copies.items():
                log_probs[beam, columns[token]] -= penalty * (count - usual)
            log_probs[beam, self.end_column] -= penalty * (now.ending - usual)
