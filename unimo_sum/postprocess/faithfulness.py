"""The quantities and Latin-script words of a summary that its source does not support."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from unimo_sum.postprocess.casing import opens_sentence
from unimo_sum.text.folding import fold
from unimo_sum.text.numbers import find_quantities
from unimo_sum.text.scripts import LATIN, has_han
from unimo_sum.text.stated_numbers import StatedNumbers

_LETTER = f"[{LATIN}Ａ-Ｚａ-ｚ]"
_WORD = re.compile(rf"(?<!\d)\d*{_LETTER}(?:{_LETTER}|\d)*")
_PART = re.compile(rf"([{LATIN}]+|\d+)([ .-]?)")  # of a word, with the mark that may join it to the next
_MOST_PARTS = 8  # of a word that the source spells apart, and of an acronym
_CASED_PART = re.compile(r"[A-Z][a-z]+|(?<!\d)\d+[A-Z]|[A-Z]\d+[A-Z]?")
_ORDINAL = re.compile(r"\d+(st|nd|rd|th)")
_MINOR_WORDS = frozenset(["a", "an", "and", "for", "in", "of", "on", "the", "to", "with"])


class Facts(StatedNumbers):
    """What one source states, to check any number of summaries against."""

    def unsupported(self, summary: str) -> list[str]:
        """The quantities and words that the source lacks, each once, as the summary writes them and in its order."""
        quantities = list(find_quantities(summary))
        # 5km is a quantity; iPhone6 and 4G are words.
        quantity_end = {at: quantity.end for quantity in quantities for at in range(quantity.start, quantity.end)}
        words = [word for word in _WORD.finditer(summary) if word.end() > quantity_end.get(word.start(), 0)]
        in_words = {at for word in words for at in range(*word.span()) if not _ORDINAL.fullmatch(word[0])}
        hits = [(each.start, each.end) for each in quantities if each.start not in in_words and not self.states(each)]
        if not has_han(summary):
            words = [] if summary.isupper() and len(words) > 3 else _names(words, summary)
        stems = [_stem(_plain(word[0])) for word in words]
        if stems and (missing := set(stems) - self._stems):
            missing.difference_update(_spellings(self._plain_source, {stem[0] for stem in missing}))
            hits += [word.span() for word, stem in zip(words, stems, strict=True) if stem in missing]
        return list(dict.fromkeys(summary[start:end] for start, end in sorted(hits)))

    @cached_property
    def _plain_source(self) -> str:
        return _plain(self.source)

    @cached_property
    def _stems(self) -> set[str]:
        """Of its words, and of the parts of those that run together: XboxOne has Xbox, and 4GLTE has 4G."""
        parts = _plain(" ".join(_CASED_PART.findall(self.source))).split()
        return set(map(_stem, _WORD.findall(self._plain_source) + parts))


def unsupported(summary: str, source: str) -> list[str]:
    """The quantities and words of one summary that its source lacks."""
    return Facts(source).unsupported(summary)


def _names(words: list[re.Match[str]], summary: str) -> list[re.Match[str]]:
    """An English summary may reword freely, so only what is written as a name has to be in the source."""
    title_case = sum(word[0][0].isupper() for word in words) > max(0.6 * len(words), 3)

    def is_name(word: re.Match[str]) -> bool:
        if not word[0].isalpha():
            return not _ORDINAL.fullmatch(word[0])
        if word[0].istitle():
            return len(word[0]) > 1 and not title_case and not opens_sentence(summary, word.start())
        return not word[0].islower()

    return list(filter(is_name, words))


def _plain(text: str) -> str:
    """The folded text without its accents, which an uncased model cannot write."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", fold(text)))


def _stem(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word


def _spellings(source: str, first_letters: set[str]) -> Iterator[str]:
    """The parts of the source's words, runs of them joined (iPhone 6, Wi-Fi), their singulars, and initials."""
    parts = list(_PART.finditer(source))
    for first in (at for at, part in enumerate(parts) if part[0][0] in first_letters):
        joined, end = "", parts[first].start()
        for part in parts[first : first + _MOST_PARTS]:
            if part.start() != end:
                break
            joined, end = joined + part[1], part.end()
            yield from (joined, joined.removesuffix("s"))
    words = [part[1] for part in parts if part[1].isalpha()]
    for fewest, counted in ((2, [word for word in words if word not in _MINOR_WORDS]), (4, words)):
        initials = "".join(word[0] for word in counted)
        for first in (at for at, letter in enumerate(initials) if letter in first_letters):
            yield from (
                initials[first:end] for end in range(first + fewest, min(first + _MOST_PARTS, len(initials)) + 1)
            )
