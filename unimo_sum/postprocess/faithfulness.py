"""The quantities and Latin-script words of a summary that its source does not support."""

import math
import re
import unicodedata
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator

from unimo_sum.postprocess.casing import opens_sentence
from unimo_sum.postprocess.numerals import DIGITS
from unimo_sum.postprocess.quantities import Quantity, find_quantities
from unimo_sum.text.scripts import LATIN, has_han

ROUGH_MARGIN = 0.2  # how far 近3万 or "about 30" may be from the source's figure
ROUNDING_MARGIN = 0.1  # 1.2万 may stand for 12345, but 1万 not for 14000
_LETTER = f"[{LATIN}Ａ-Ｚａ-ｚ]"
_WORD = re.compile(rf"(?<!\d)\d*{_LETTER}(?:{_LETTER}|\d)*")
_PART = re.compile(rf"([{LATIN}]+|\d+)([ .-]?)")  # of a word, with the mark that may join it to the next
_MOST_PARTS = 8  # of a word that the source spells apart, and of an acronym
_COUNTING = re.compile(f"十|[{''.join(DIGITS)}点]+[十百千万萬亿億]")  # how 十五万, 三万五 and 一点五亿 start
_MINOR_WORDS = frozenset(["a", "an", "and", "for", "in", "of", "on", "the", "to", "with"])


def unsupported(summary: str, source: str) -> list[str]:
    """The quantities and words that the source lacks, each once, as the summary writes them and in its order."""
    quantities = list(find_quantities(summary))
    # 5km is a quantity; iPhone6 and 4G are words.
    quantity_end = {at: quantity.end for quantity in quantities for at in range(quantity.start, quantity.end)}
    words = [word for word in _WORD.finditer(summary) if word.end() > quantity_end.get(word.start(), 0)]
    in_words = {at for word in words for at in range(*word.span())}
    claims = [quantity for quantity in quantities if _is_claim(quantity) and quantity.start not in in_words]
    if not has_han(summary):
        words = [] if summary.isupper() and len(words) > 3 else _names(words, summary)

    hits = [(claim.start, claim.end) for claim in _unsupported_claims(claims, source)] if claims else []
    if words:
        stems = [_stem(_fold(word[0])) for word in words]
        missing = _missing_stems(set(stems), _fold(source))
        hits += [word.span() for word, stem in zip(words, stems, strict=True) if stem in missing]
    return list(dict.fromkeys(summary[start:end] for start, end in sorted(hits)))


def _is_claim(quantity: Quantity) -> bool:
    """Numerals also spell articles, names and idioms: 一个, 三星, 万一, 百度, "one of"."""
    number = quantity.number
    if number[0].isdigit():
        return True
    if number.isascii():
        return number.lower() not in ("zero", "one")
    if quantity.unit is None:
        return len(number) > 1 and (quantity.magnitude or bool(_COUNTING.match(number)))
    return quantity.unit in ("%", "元") or number not in ("一", "零", "十", "百", "千", "万") or quantity.rough


def _unsupported_claims(claims: list[Quantity], source: str) -> Iterator[Quantity]:
    # Of facts that differ only in value, just the two nearest to a claim can support it, so no pair need be tried.
    alike = defaultdict(list)
    for fact in sorted(find_quantities(source), key=lambda fact: fact.value):
        alike[fact.unit, fact.step, _is_claim(fact)].append(fact)

    def nearest(value: float) -> Iterator[Quantity]:
        for facts in alike.values():
            at = bisect(facts, value, key=lambda fact: fact.value)
            yield from facts[max(at - 1, 0) : at + 1]

    for claim in claims:
        centuries = (0, 1900, 2000) if claim.unit == "年" else (0,)
        if not any(_supports(fact, claim) for century in centuries for fact in nearest(century + claim.value)):
            yield claim


def _supports(fact: Quantity, claim: Quantity) -> bool:
    if not _same_unit(fact, claim):
        return False
    if math.isclose(fact.value, claim.value, rel_tol=1e-14):  # every digit of a telephone number counts
        return True
    if claim.magnitude and claim.value < fact.value < 10 * claim.value:
        return True
    if claim.unit in ("年", None) and 1900 < max(fact.value, claim.value) < 2100 and claim.step == 1:
        return claim.unit == "年" and claim.value == fact.value % 100  # 08年; years are never rounded
    if claim.rough and abs(fact.value - claim.value) <= ROUGH_MARGIN * claim.value:
        return True
    # Rounded, or cut short, at the claim's last place.
    error = fact.value - claim.value
    return (
        fact.step < claim.step and -claim.step / 2 <= error < claim.step and abs(error) <= ROUNDING_MARGIN * fact.value
    )


def _same_unit(fact: Quantity, claim: Quantity) -> bool:
    if fact.unit == claim.unit or claim.unit is None:
        return True
    if fact.unit is None:  # a unit that is not in the table is most often a measure word
        return claim.unit in ("个", "人", "件") or (claim.unit != "%" and (_is_claim(fact) or fact.value > 1e4))
    return {fact.unit, claim.unit} in ({"个", "人"}, {"个", "件"})


def _names(words: list[re.Match[str]], summary: str) -> list[re.Match[str]]:
    """An English summary may reword freely, so only what is written as a name has to be in the source."""
    title_case = sum(word[0][0].isupper() for word in words) > max(0.6 * len(words), 3)

    def is_name(word: re.Match[str]) -> bool:
        if not word[0].isalpha():
            return not re.fullmatch(r"\d+(st|nd|rd|th)", word[0])
        if word[0].istitle():
            return len(word[0]) > 1 and not title_case and not opens_sentence(summary, word.start())
        return not word[0].islower()

    return list(filter(is_name, words))


def _fold(text: str) -> str:
    """Without case, accents and full-width forms."""
    return (
        text.lower() if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower()
    )


def _stem(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word


def _missing_stems(stems: set[str], source: str) -> set[str]:
    """Those that the folded source does not spell, whether whole, in parts or by initials."""
    missing = stems.difference(map(_stem, _WORD.findall(source)))
    return missing and missing.difference(_spellings(source, {stem[0] for stem in missing}))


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
