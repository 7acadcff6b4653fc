"""Text as it is compared: the same whatever its case and the width of its characters."""

import re
import unicodedata
from collections.abc import Iterable

from unimo_sum.text.scripts import LATIN, has_latin


def fold(text: str) -> str:
    """The text without case, full-width forms and ligatures. Its length may change, so it is never shown or cut."""
    return unicodedata.normalize("NFKC", text).casefold()


def banned_pattern(words: Iterable[str]) -> re.Pattern[str] | None:
    """What finds any of the words in a folded text, or None if there are none.

    A Latin word is found only whole, so that `art` leaves `start` alone.
    """
    patterns = []
    for word in filter(None, (fold(word).strip() for word in words)):
        before = f"(?<![{LATIN}])" if has_latin(word[0]) else ""
        after = f"(?![{LATIN}])" if has_latin(word[-1]) else ""
        patterns.append(before + r"\s*".join(map(re.escape, word.split())) + after)
    return re.compile("|".join(patterns)) if patterns else None
