"""The quantities and Latin-script words of a summary that its source does not support."""

import math
import re
import unicodedata

from unimo_sum.postprocess.casing import opens_sentence
from unimo_sum.postprocess.numerals import DIGITS
from unimo_sum.postprocess.quantities import Quantity, find_quantities
from unimo_sum.tokenizer.scripts import LATIN, has_han

ROUGH_MARGIN = 0.2  # how far 近3万 or "about 30" may be from the source's figure
ROUNDING_MARGIN = 0.1  # 1.2万 may stand for 12345, but 1万 not for 14000
_LETTER = f"[{LATIN}Ａ-Ｚａ-ｚ]"
_WORD = re.compile(rf"\d*{_LETTER}(?:{_LETTER}|\d)*")
_LETTERS = re.compile("[a-z]+")
_PARTS = re.compile(r"[a-z]+|\d+")
_MINOR_WORDS = frozenset(["a", "an", "and", "for", "in", "of", "on", "the", "to", "with"])


def unsupported(summary: str, source: str) -> list[str]:
    """Each hit once, as the summary writes it and in its order."""
    quantities = list(find_quantities(summary))
    # 5km is a quantity; iPhone6 and 4G are words.
    words = [
        w for w in _WORD.finditer(summary) if not any(q.start <= w.start() and w.end() <= q.end for q in quantities)
    ]
    claims = [q for q in quantities if _is_claim(q) and not any(w.start() <= q.start < w.end() for w in words)]
    if not has_han(summary):
        words = [] if summary.isupper() and len(words) > 3 else _names(words, summary)

    hits = []
    if claims:
        known = list(find_quantities(source))
        hits += [(claim.start, claim.end) for claim in claims if not any(_supports(fact, claim) for fact in known)]
    if words:
        folded = _fold(source)
        hits += [word.span() for word in words if not _has_word(folded, _fold(word[0]))]
    return list(dict.fromkeys(summary[start:end] for start, end in sorted(hits)))


def _is_claim(quantity: Quantity) -> bool:
    """Numerals also spell articles, names and idioms: 一个, 三星, 万一, 百度, "one of"."""
    number = quantity.number
    if number[0].isdigit():
        return True
    if number.isascii():
        return number.lower() not in ("zero", "one")
    if quantity.unit is None:
        return number[0] in DIGITS and number[-1] in "百千万亿"
    return quantity.unit in ("%", "元") or number not in ("一", "零", "十", "百", "千", "万") or quantity.rough


def _supports(fact: Quantity, claim: Quantity) -> bool:
    if not _same_unit(fact, claim):
        return False
    if math.isclose(fact.value, claim.value):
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


def _has_word(source: str, word: str) -> bool:
    stem = word.removesuffix("s") if len(word) > 3 else word
    # iPhone6 is iPhone 6, and WiFi is Wi-Fi.
    for match in re.finditer("[ .-]?".join(stem), source):
        before, after = source[match.start() - 1 : match.start()], source[match.end() : match.end() + 2]
        if not _same_kind(before, stem[0]) and (not _same_kind(after[:1], stem[-1]) or re.match(r"s(?![a-z])", after)):
            return True
    words = _LETTERS.findall(source)
    initials = "".join(found[0] for found in words if found not in _MINOR_WORDS), "".join(found[0] for found in words)
    return len(stem) > 1 and (stem in initials[0] or (len(stem) > 3 and stem in initials[1]))


def _same_kind(left: str, right: str) -> bool:
    return bool(_PARTS.fullmatch(left + right)) and bool(left)
