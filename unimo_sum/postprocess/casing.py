"""How a Latin word is written in its place: with the capitals that a tokenizer took away, and after `a` or `an`."""

import re
from collections import Counter

from unimo_sum.text.scripts import LATIN

_LETTERS = re.compile(f"[{LATIN}]+")
_OPENS_SENTENCE = re.compile(r"""(?:^|[.!?:\n])[\s"'“‘(]*$""")
_OPENING_WORD = re.compile(r"""[.!?:\n][ \t"'“‘(]{0,8}([A-Z][a-z]*)\b""")
_DEFINED_TERM = re.compile(r"((?:\b[A-Z][a-z]{1,30}[ -]){2,6})\([A-Z]{2}")  # Neural Machine Translation (NMT)
_STOP = r"""(?:(?<=\w\w)(?<!\bvs)(?<!\bal)(?<!\betc)(?:[.!?]|\.["”)])|(?<=["”)%])\.) """
_SENTENCE_START = re.compile(rf"""((?:^|{_STOP})["'“‘(]*)([a-z]+)\b""")
_NO_VOWEL = re.compile(r"([b-df-hj-np-tv-xz]{2,}?)(s?)")
_LOWER_CASE = frozenset(["vs", "km", "kg", "cm", "mm", "ml", "mg", "ms", "bn", "st", "nd", "rd", "th", "ll", "mph"])
_TITLES = frozenset(["mr", "mrs", "dr", "jr", "ltd", "i"])
# Only plain words whose first letter tells their sound: not hour, unit, one, euro, mRNA, nor the "and" of "a and b".
_VOWEL = re.compile(r"(?!eu|ewe|once|ones|into|also)(?:[aeio]|un[^aei]|up|ul)[a-z]{3,}")
_CONSONANT = re.compile(r"[bcdfgjklmnpqrstvw][lrh]?[aeiouy][a-z]{2,}")


def opens_sentence(text: str, offset: int) -> bool:
    return bool(_OPENS_SENTENCE.search(text[max(offset - 8, 0) : offset]))


def spellings_in(text: str) -> dict[str, str]:
    """Each run of letters, lower-cased, and its commonest form where nothing but the word asks for a capital."""
    counts = Counter(_LETTERS.findall(text))
    counts.subtract(_OPENING_WORD.findall("." + text))
    if "(" in text:
        counts.subtract(_LETTERS.findall(" ".join(_DEFINED_TERM.findall(text))))
    spellings = {word.lower(): word.lower() for word in counts}
    for word, count in counts.items():
        if not word.islower() and count > max(counts[spellings[word.lower()]], 0):
            spellings[word.lower()] = word
    return spellings


def recase_new_word(word: str, spellings: dict[str, str], lone_in_chinese: bool) -> str:
    """Case a word that the source lacks: `iPhone` from its `iPhone6`, `GANs` from `GAN`, or else by its shape."""

    def recase(match: re.Match[str]) -> str:
        letters = match[0]
        if letters in spellings and (len(letters) > 1 or not lone_in_chinese):
            return spellings[letters]
        if len(letters) > 3 and letters.endswith("s") and letters[:-1] in spellings:
            return spellings[letters[:-1]] + "s"
        if len(letters) > 2 and letters + "s" in spellings:
            return spellings[letters + "s"][:-1]
        return _by_shape(letters, lone_in_chinese)

    return _LETTERS.sub(recase, word)


def _by_shape(letters: str, lone_in_chinese: bool) -> str:
    if letters in _LOWER_CASE:
        return letters
    if lone_in_chinese:  # IPO, A股 and HTML, but Uber
        is_acronym = len(letters) <= 3 or not re.search("[aeiouy]", letters)
        return letters.upper() if is_acronym else letters.capitalize()
    if letters in _TITLES:
        return letters.capitalize()
    acronym = _NO_VOWEL.fullmatch(letters)
    return acronym[1].upper() + acronym[2] if acronym else letters


def capitalize_sentences(text: str) -> str:
    return _SENTENCE_START.sub(lambda match: match[1] + match[2].capitalize(), text)


def fitting_article(word: str, following: str) -> str:
    """`a` or `an` as the next word needs it: a model chooses before it knows which word it will copy."""
    if word == "a" and _VOWEL.fullmatch(following):
        return "an"
    if word == "an" and _CONSONANT.fullmatch(following):
        return "a"
    return word
