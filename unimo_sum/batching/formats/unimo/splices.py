"""`--splice_penalty`: a price on joining distant parts of the source, which is how most untrue headlines are made."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from unimo_sum.text.codec import Tokens, as_string
from unimo_sum.text.sentences import part_ends, split_clauses, split_sentences
from unimo_sum.text.tokenizer.source import Source

GOES_ON = re.compile(r"\w| [A-Za-z]")  # after a token that is not the last of its clause
AFTER_SEMICOLON = re.compile("(?<=；)")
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
    verbatim: str | None  # its tokens, while they are one unbroken copy


class Splices:
    """Two tokens in a row that the source has too are a copy of that place.

    From one copy to the next, going back is a splice, and so is changing sentence. Skipping ahead in a clause is none.
    """

    def __init__(self, source: Source, penalty: float, columns: Mapping[int, int], end: int) -> None:
        """A beam's choices start with the tokens of `columns`, among them the end mark and all of the source's."""
        self.source, self.penalty, self.columns, self.end_column = source, penalty, columns, columns[end]
        # What a semicolon parts are as different in subject as sentences.
        sentences = [part for each in split_sentences(source.text) for part in AFTER_SEMICOLON.split(each)]
        self.sentence_at = numbered(sentences, source)
        self.clause_at = numbered([clause for each in sentences for clause in split_clauses(each)], source)
        self.written = as_string(source.copy_ids)
        # By length. Only those of the last two steps are kept, or the garbage collector would go over them all.
        self.standings: list[dict[Tokens, Standing]] = [{(): Standing((), {}, VERBATIM, "")}]
        self.usual_prices = np.empty(0)

    def goes_on(self, place: int) -> bool:
        return GOES_ON.match(self.source.text, self.source.offsets[place][1]) is not None

    def fewest_splices(self, earlier: Places, entered: int) -> float:
        fewest = 2.0 if earlier else 0.0
        for left in earlier:
            count = float(entered <= left)
            if self.sentence_at[left] != self.sentence_at[entered]:
                count += 1
            elif self.clause_at[left] != self.clause_at[entered] and self.goes_on(left):
                count += BROKEN_CLAUSE
            if count < fewest:
                fewest = count
        return fewest

    def copies_after(self, last: int, earlier: Places) -> Copies:
        copies: Copies = {}
        place, wanted = 1, chr(last)  # past [CLS]
        while place := self.written.find(wanted, place, -2) + 1:
            token, count = self.source.copy_ids[place], self.fewest_splices(earlier, place)
            if token not in copies or count < copies[token][0]:
                copies[token] = count, (place,)
            elif count == copies[token][0]:
                copies[token] = count, (*copies[token][1], place)[:MOST_PLACES]
        return copies

    def standing(self, tokens: Tokens) -> Standing:
        places, copies, _, verbatim = self.standings[len(tokens) - 1][tokens[:-1]]
        last, ending = tokens[-1], 0.0
        if verbatim is not None:
            verbatim = verbatim + chr(last) if verbatim + chr(last) in self.written else None
            ending = VERBATIM if verbatim else 0.0
        if last in copies:
            places = copies[last][1]
            ending += BROKEN_CLAUSE if all(map(self.goes_on, places)) else 0
        return Standing(places, self.copies_after(last, places), ending, verbatim)

    def charge(self, beams: Sequence[Tokens], log_probs: np.ndarray) -> None:
        """Lower the scores of the beams' choices in place."""
        if len(self.usual_prices) != log_probs.shape[1]:
            is_new = np.arange(log_probs.shape[1]) >= len(self.columns)
            self.usual_prices = self.penalty * (BREAK + NEW_TOKEN * is_new)
        log_probs -= self.usual_prices if beams[0] else self.usual_prices - self.penalty * BREAK
        usual = BREAK if beams[0] else 0.0
        cells: Any = log_probs.data  # a memoryview, whose items cost a third of an array's
        if (length := len(beams[0])) == len(self.standings):
            self.standings.append({})
            if length > 1:
                self.standings[length - 2].clear()
        standings = self.standings[length]
        for beam, tokens in enumerate(beams):
            now = standings[tokens] = self.standing(tokens) if tokens else standings[tokens]
            for token, (count, _) in now.copies.items():
                cells[beam, self.columns[token]] -= self.penalty * (count - usual)
            cells[beam, self.end_column] -= self.penalty * (now.ending - usual)


def numbered(parts: Sequence[str], source: Source) -> list[int]:
    """For each of the source's tokens, the number of the part that it is in."""
    return np.searchsorted(part_ends(parts, source.offsets), np.arange(len(source.ids)), "right").tolist()
