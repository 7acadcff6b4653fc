"""What a summary takes from its source, it takes whole: numbers, and the word that it ends on."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from unimo_sum.decoding.draft import Draft, Tokens
from unimo_sum.metrics.units import segmenter
from unimo_sum.text.scripts import LATIN, has_han

NUMERALS, SCALES = "零〇一二两三四五六七八九十百千万亿", "百千万亿"
NUMBER = rf"\d+(?:(?:\.\d+|,\d{{3}}(?!\d))+)?(?:[多余]?[{SCALES}]+|%)?|[{NUMERALS}]{{2,}}"
IN_A_NUMBER = rf"\d{NUMERALS}%.,多余"
# What must be whole, and any character of it.
IN_CHINESE = re.compile(rf"{NUMBER}|[{LATIN}]+"), f"[{IN_A_NUMBER}{LATIN}]"
IN_ENGLISH = re.compile(NUMBER), f"[{IN_A_NUMBER}]"


def folded(text: str) -> str:
    """Without full-width forms, but for the comma, which never stands in a number."""
    return unicodedata.normalize("NFKC", text.replace("，", "、")).lower()


@cache
def has_part(parts: str, name: str | None) -> bool:
    """Whether a token of the vocabulary has any of these characters. One outside it, with no name, may."""
    return name is None or bool(re.search(parts, folded(name)))


class SourceNumbers:
    """Every number, with its scale, is a whole one of the source. In a Chinese text, so is every Latin word."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.names = draft, draft.source.tokenizer.inv_vocab
        self.pattern, self.parts = IN_CHINESE if has_han(draft.source.text) else IN_ENGLISH
        text = folded("\n".join([draft.source.text, draft.settings.prefix, *draft.settings.keywords]))
        self.known = set(self.pattern.findall(text))
        self.known |= {re.sub("[多余]", "", item) for item in self.known}  # 3万 for 3万多 passes, so for 3多万 too

    def may_matter(self, token: int) -> bool:
        return has_part(self.parts, self.names.get(token))

    def allows(self, tokens: Tokens, token: int) -> bool:
        if token == self.draft.end:
            return not any(map(self.may_matter, tokens)) or self.passes(self.draft.text(tokens), ends=True)
        start, goes_on = len(tokens), self.may_matter(token)
        while start and self.may_matter(tokens[start - 1]):
            start -= 1
        if start == len(tokens) and not goes_on:
            return True
        if self.draft.settings.steered:  # the editor's spelling may join or part them
            return self.passes(self.draft.text((*tokens, token)), ends=False)
        # Spelling is slow, and what stands before this run of tokens has passed already.
        run = (*tokens[start:], token) if goes_on else tokens[start:]
        return self.passes(self.draft.text(run), ends=not goes_on)

    def passes(self, text: str, ends: bool) -> bool:
        text = folded(text)
        for found in self.pattern.finditer(text):
            rest = text[found.start() :]
            if found[0] not in self.known and (ends or not any(item.startswith(rest) for item in self.known)):
                return False
        return True


class WordEnds:
    """Whether a summary stops within a Chinese word, going by the places where the source has its last two tokens."""

    def __init__(self, draft: Draft) -> None:
        self.keywords, source = draft.keywords.values(), draft.source
        # Search mode also gives the words within a word, so that 北京 can be taken from 北京市.
        words = segmenter().tokenize(source.text, mode="search", HMM=False) if has_han(source.text) else ()
        spans = [(start, end) for word, start, end in words if has_han(word)]
        inside = {at for start, end in spans for at in range(start + 1, end)} - {end for _, end in spans}
        ends = list(zip(pairwise(source.copy_ids), source.offsets[1:], strict=True))
        self.halves = {pair for pair, _ in ends} - {pair for pair, (_, end) in ends if end not in inside}

    def is_whole(self, tokens: Tokens) -> bool:
        return tokens[-2:] not in self.halves or any(tokens[-len(own) :] == own for own in self.keywords)
