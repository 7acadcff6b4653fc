"""The constraints of `--whole_words`: what a summary takes from its source, it takes whole."""

import re
import unicodedata
from collections import defaultdict

from unimo_sum.decoding.draft import Draft, Tokens
from unimo_sum.metrics.units import segmenter
from unimo_sum.tokenizer.scripts import LATIN, has_han

NUMERALS, SCALES = "零〇一二两三四五六七八九十百千万亿", "百千万亿"
NUMBER = rf"\d+(?:(?:\.\d+|,\d{{3}}(?!\d))+)?(?:[多余]?[{SCALES}]+|%)?|[{NUMERALS}]{{2,}}"
NUMBER_OR_WORD = re.compile(rf"{NUMBER}|[{LATIN}]+")
MAY_MATTER = re.compile(rf"[\d{LATIN}{NUMERALS}%.,多余]")


def folded(text: str) -> str:
    """Without full-width forms, but for the comma, which never stands in a number."""
    return unicodedata.normalize("NFKC", text.replace("，", "、")).lower()


class SourceNumbers:
    """Every number, with its scale, is a whole one of the source. In a Chinese text, so is every Latin word."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.matters = draft, dict[int, bool]()
        self.pattern = NUMBER_OR_WORD if has_han(draft.source.text) else re.compile(NUMBER)
        text = folded("\n".join([draft.source.text, draft.settings.prefix, *draft.settings.keywords]))
        self.known = set(self.pattern.findall(text))
        self.known |= {re.sub("[多余]", "", item) for item in self.known}  # 3万 for 3万多 passes, so for 3多万 too

    def may_matter(self, token: int) -> bool:
        if token not in self.matters:
            name = self.draft.source.tokenizer.inv_vocab.get(token)
            self.matters[token] = name is None or bool(MAY_MATTER.search(folded(name)))
        return self.matters[token]

    def allows(self, tokens: Tokens, token: int) -> bool:
        ends = token == self.draft.end
        tokens = tokens if ends else (*tokens, token)
        if not any(map(self.may_matter, tokens[-2:])):
            return True
        text = folded(self.draft.text(tokens))
        for found in self.pattern.finditer(text):
            rest = text[found.start() :]
            if found[0] not in self.known and (ends or not any(item.startswith(rest) for item in self.known)):
                return False
        return True


class WholeWords:
    """A Chinese word of the source is neither left half-written nor entered in its middle.

    Two tokens in a row are taken for a copy of the places where the source has them. If all of those lie within a
    word, the summary must have that word's earlier part before them, and must go on with its later part.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft, self.ids, source = draft, draft.source.copy_ids, draft.source
        self.places: dict[Tokens, list[int]] = defaultdict(list)  # of the second token of each pair
        for place in range(2, len(self.ids) - 1):
            self.places[self.ids[place - 1], self.ids[place]].append(place)
        # Search mode also gives the words within a word, so that 北京 can be taken from 北京市.
        words = segmenter().tokenize(source.text, mode="search", HMM=False) if has_han(source.text) else ()
        spans = [(start, end) for word, start, end in words if has_han(word)]
        inside = {at for start, end in spans for at in range(start + 1, end)}
        no_start, no_end = inside - {start for start, _ in spans}, inside - {end for _, end in spans}
        self.can_start = [start not in no_start for start, _ in source.offsets]
        self.can_end = [end not in no_end for _, end in source.offsets]

    def allows(self, tokens: Tokens, token: int) -> bool:
        if len(tokens) == len(self.draft.prefix) or any(token in own for own in self.draft.keywords.values()):
            return True
        left = self.places.get(tokens[-2:])
        if left and not any(self.can_end[place] or self.ids[place + 1] == token for place in left):
            return any(tokens[-len(own) :] == own for own in self.draft.keywords.values())
        entered = self.places.get((tokens[-1], token))
        return not entered or any(
            self.can_start[place - 1] or tokens[-2:-1] == (self.ids[place - 2],) for place in entered
        )
