"""A model chooses "a" or "an" before it knows which word it will copy next."""

import re

# Only plain words whose first letter tells their sound: not hour, unit, one, euro, mRNA, nor the "and" of "a and b".
_VOWEL = re.compile(r"(?!eu|ewe|once|ones|into|also)(?:[aeio]|un[^aei]|up|ul)[a-z]{3,}")
_CONSONANT = re.compile(r"[bcdfgjklmnpqrstvw][lrh]?[aeiouy][a-z]{2,}")


def fitting_article(word: str, following: str) -> str:
    if word == "a" and _VOWEL.fullmatch(following):
        return "an"
    if word == "an" and _CONSONANT.fullmatch(following):
        return "a"
    return word
