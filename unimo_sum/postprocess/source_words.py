"""A source's words, indexed to find where a summary copies them and how the source spells them."""

from collections.abc import Sequence
from functools import cached_property

from unimo_sum.postprocess.casing import spellings_in
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.source import Source

Word = tuple[int, ...]  # the ids of its pieces


def group_pieces(ids: Sequence[int], tokenizer: Tokenizer) -> list[Word]:
    words: list[Word] = []
    for token_id in ids:
        if words and tokenizer.inv_vocab.get(token_id, "").startswith("##"):
            words[-1] += (token_id,)
        else:
            words.append((token_id,))
    return words


class SourceWords:
    def __init__(self, source: Source) -> None:
        self.text, offsets = source.text, source.offsets[1:-1]
        self.words = group_pieces(source.copy_ids[1:-1], source.tokenizer)
        self.spans: list[tuple[int, int]] = []
        self.places: dict[Word, list[int]] = {}
        first = 0
        for place, word in enumerate(self.words):
            self.spans.append((offsets[first][0], offsets[first + len(word) - 1][1]))
            self.places.setdefault(word, []).append(place)
            first += len(word)

    def longest_run(self, words: list[Word], start: int) -> range:
        """The places of the longest stretch of the source that `words[start:]` begins with."""
        places, length = self.places.get(words[start], []), 1
        for word in words[start + 1 :]:
            longer = [p for p in places if p + length < len(self.words) and self.words[p + length] == word]
            if not longer:
                break
            places, length = longer, length + 1
        return range(places[0], places[0] + length) if places else range(0)

    def written(self, place: int) -> str:
        """The word with the accents that follow it, which belong to no token."""
        end = self.spans[place][1]
        while "\u0300" <= self.text[end : end + 1] <= "\u036f" or self.text[end : end + 1] == "\ufe0f":
            end += 1
        return self.text[self.spans[place][0] : end]

    def gap_before(self, place: int) -> str:
        return self.text[self.spans[place - 1][1] : self.spans[place][0]]

    @cached_property
    def spellings(self) -> dict[str, str]:
        return spellings_in(self.text)
