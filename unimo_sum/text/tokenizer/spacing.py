"""Where spaces go between words when no source shows it."""

from collections.abc import Sequence
from itertools import pairwise

from unimo_sum.text.scripts import has_cjk, has_han, has_latin
from unimo_sum.text.tokenizer.wordpiece import SPACE_TOKEN

_NO_SPACE_AFTER = frozenset("([{“‘$£€¥#@\\-‐–—/_^~")
_NO_SPACE_BEFORE = frozenset(")]}”’.,;:!?%‰°…-‐–—/_^²³™®")
_CONTRACTIONS = frozenset(["s", "t", "d", "m", "re", "ve", "ll"])


def join_words(words: list[str]) -> str:
    """`"".join(words)`, except that English words are not glued together. Takes `merge_subword`'s output."""
    words = [" " if word == SPACE_TOKEN else word for word in words]
    latin = [bool(has_latin(word)) and word[0] != "[" for word in words]  # not [SEP]
    if sum(latin) > 1 and not has_cjk("".join(words)):
        return join_text(words)
    spaced = [False, *(left and right for left, right in pairwise(latin))]
    return "".join(f" {word}" if space else word for space, word in zip(spaced, words, strict=False))


def join_text(words: Sequence[str]) -> str:
    return "".join(gap + word for gap, word in zip(usual_gaps(words), words, strict=True))


def usual_gaps(words: Sequence[str]) -> list[str]:
    """What goes before each word: a space or nothing."""
    words = [word.lower() or " " for word in words]
    if has_han("".join(words)):
        # Two words of letters or digits in a row had a space between them, or they would be one word.
        spaced = [is_in_word(left[-1]) and is_in_word(right[0]) for left, right in pairwise(words)]
    else:
        words = _curl_quotes(words)
        padded = ["", *words, ""]
        spaced = [_spaced_in_english(*padded[i : i + 4]) for i in range(len(words) - 1)]
    return ["", *(" " if space else "" for space in spaced)][: len(words)]


def is_in_word(character: str) -> bool:
    return character.isalnum() and not has_cjk(character)


def _curl_quotes(words: list[str]) -> list[str]:
    """Tell opening quotes from closing ones and from apostrophes."""
    curled = ["’" if word == "'" and after in _CONTRACTIONS else word for word, after in pairwise([*words, ""])]
    is_open = {'"': False, "'": False}
    for at, word in enumerate(curled):
        if word == "'" and not is_open[word] and word not in curled[at + 1 :]:  # the players' union
            curled[at] = "’"
        elif word in is_open:
            is_open[word] = not is_open[word]
            curled[at] = ("”“" if word == '"' else "’‘")[is_open[word]]
    return curled


def _spaced_in_english(before: str, left: str, right: str, after: str) -> bool:
    if left == "-" and right in ("and", "or") and after != "-":  # word- and character-level
        return True
    if right == "+" and "+" in (left, after):  # c++
        return False
    if left in _NO_SPACE_AFTER or right in _NO_SPACE_BEFORE or " " in (left, right) or has_cjk(left + right):
        return False
    if left == "’":
        return right not in _CONTRACTIONS
    if before[-1:].isdigit() and right[0].isdigit():  # 2.5, 10:30, 1,299
        return not (
            left in (".", ":") or (left == "," and right[:3].isdigit() and not right[3:4].isdigit() and len(right) > 2)
        )
    if left == ".":  # e.g., u.s.
        return not (len(before) == len(right) == 1 and right.isalpha() and after == ".")
    return True
