"""What a summary takes from its source, it takes whole: quantities, Latin words in Chinese, and its last word."""

import re
from functools import cached_property
from itertools import islice

from unimo_sum.decoding.constraints.base import Constraint
from unimo_sum.decoding.draft import Draft, Written
from unimo_sum.text.folding import fold
from unimo_sum.text.numbers import HAN_REACH, LATIN_REACH, NUMBER_MARK, NUMERAL, number_tail
from unimo_sum.text.scripts import LATIN, has_han, has_latin
from unimo_sum.text.words import segmenter

USUAL_UNIT = 2  # characters
PHRASE_END = 4  # characters by which the end of a summary is found elsewhere
WORD_CONTEXT, MOST_PLACES = 8, 8  # characters on each side of a place that are segmented, and places
LATIN_WORD = re.compile(f"[{LATIN}]+")
LAST_WORD = re.compile(f"([{LATIN}]+)([^{LATIN}]*)$")
LONGEST_DANGLING = 6
DANGLING = re.compile(
    r"(?:[，、：；,:;·\-—/&]|[的把被与及或向从对将在和为]|\b(?:an?|the|of|to|in|on|at|by|for|with|from|and|or|that|is|are))\s*$"
)


class Quantities(Constraint):
    """Each is one that the source has, by value and unit."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.needs = draft.prompt.source_ids
        self.mark, self.reach = (NUMERAL, HAN_REACH) if draft.is_chinese else (NUMBER_MARK, LATIN_REACH)

    def allows(self, written: Written) -> bool:
        text, new = written.text, len(written.added)
        if not (mark := self.mark.search(text, len(text) - new - self.reach)):
            return True
        if self.draft.is_chinese and self.is_copied(text, mark):
            return True
        tail = number_tail(text, new)
        return not tail or self.draft.facts.may_have_numbers(tail)

    def is_copied(self, text: str, first: re.Match[str]) -> bool:
        """Whether the source has the numbers from `first` on as they stand. A longer unit is checked at the end."""
        *_, last = first, *NUMERAL.finditer(text, first.end())
        copied = text[first.start() - 1 : last.end() + USUAL_UNIT] if first.start() else ""
        return copied[:1].isalpha() and copied in self.draft.prompt.text and not NUMERAL.match(copied)

    def allows_end(self, written: Written) -> bool:
        return self.draft.facts.has_numbers(written.text)

    def mended(self, text: str) -> str:
        while len(text) > len(self.settings.prefix) and not self.draft.facts.has_numbers(text):
            text = text[:-1]
        return text.rstrip()


class LatinWords(Constraint):
    """In a summary of a Chinese text, each is a whole one of the source."""

    @cached_property
    def known(self) -> set[str]:
        return set(
            LATIN_WORD.findall(fold(" ".join([self.draft.prompt.text, self.settings.prefix, *self.settings.keywords])))
        )

    def allows(self, written: Written) -> bool:
        text = written.text
        return not has_latin(text, len(text) - len(written.added) - 1) or self.passes(text, ends=False)

    def allows_end(self, written: Written) -> bool:
        return not has_latin(written.text[-1:]) or self.passes(written.text, ends=True)

    def passes(self, text: str, ends: bool) -> bool:
        text = fold(text)
        for found in LATIN_WORD.finditer(text):
            may_go_on = not ends and found.end() == len(text)
            if found[0] not in self.known and not (may_go_on and any(word.startswith(found[0]) for word in self.known)):
                return False
        return True

    def mended(self, text: str) -> str:
        last = LAST_WORD.search(text, len(self.settings.prefix))
        return text[: last.start()].rstrip() if last and not self.passes(text, ends=True) else text


class Endings:
    """Whether a summary that a limit stopped ends on a whole word that needs no other after it."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.keywords = draft, tuple(map(fold, draft.settings.keywords))

    def is_whole(self, text: str) -> bool:
        if fold(text).endswith(self.keywords):
            return True
        if (dangling := DANGLING.search(text, len(text) - LONGEST_DANGLING)) and not (
            has_han(dangling[0]) and self.is_word(text[-2:])
        ):
            return False
        last = LAST_WORD.search(text)
        if last and not last[2]:
            return not self.is_half(last[1])
        if not has_han(text[-1:]):
            return True
        if text[-2:] in self.draft.prompt.text:
            return self.ends_a_word(text[-2:])
        return self.is_word(text[-2:]) or text[-1] not in self.draft.prompt.text or self.ends_a_word(text[-1])

    def breaks_off(self, text: str, longer: str) -> bool:
        """Whether the text ends where both a longer summary and the source go on with the phrase."""
        going_on = re.compile(re.escape(text[-PHRASE_END:]) + r"(?:\w| [A-Za-z])")
        return bool(going_on.search(longer) and going_on.search(self.draft.prompt.text))

    def ends_a_word(self, last: str) -> bool:
        """Whether a word ends after these characters at one of the first places where the source has them."""
        source = self.draft.prompt.text
        for found in islice(re.finditer(re.escape(last), source), MOST_PLACES):
            start = max(found.end() - WORD_CONTEXT, 0)
            # Search mode also gives the words within a word, so that 北京 can be taken from 北京市.
            words = segmenter().tokenize(source[start : found.end() + WORD_CONTEXT], mode="search", HMM=False)
            if any(start + end == found.end() for _, _, end in words):
                return True
        return False

    def is_word(self, pair: str) -> bool:
        """Whether the two are a word, as 目的 and 存在 are, although their second could dangle."""
        return all(map(has_han, pair)) and list(segmenter().cut(pair, HMM=False)) == [pair]

    def is_half(self, word: str) -> bool:
        words, word = set(LATIN_WORD.findall(fold(self.draft.prompt.text))), fold(word)
        return word not in words and any(other.startswith(word) and len(other) > len(word) + 2 for other in words)
