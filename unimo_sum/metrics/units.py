"""What a score counts: characters, English words, or Chinese words as jieba finds them."""

import logging
import re
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from unimo_sum.errors import UserError

if TYPE_CHECKING:
    import jieba

Units = Sequence[str]
UNIT_NAMES = {"char": "characters", "word": "words", "jieba": "jieba words"}
ASCII_WORD = re.compile(r"[a-z0-9]+")  # all that the usual English ROUGE sees
OTHER_LETTER = re.compile(r"[^\W\d\x00-\x7f]")
TEXTS_TO_JUDGE_BY = 10_000


def choose_unit(texts: Iterable[str]) -> str:
    """`word` where English words outnumber the letters that they would miss, otherwise `char`."""
    sample = " ".join(islice(texts, TEXTS_TO_JUDGE_BY)).lower()
    words = len(re.findall(r"[a-z]+", sample))
    return "word" if words > len(OTHER_LETTER.findall(sample)) else "char"


def split_units(text: str, unit: str) -> list[str]:
    """The lower-cased units of a text. White space is never one."""
    if unit == "char":
        return list("".join(text.lower().split()))
    if unit == "word":
        return ASCII_WORD.findall(text.lower())
    if unit == "jieba":
        return [word for word in segmenter().cut(text.lower()) if not word.isspace()]
    raise UserError(f"There is no metric unit {unit}. Choose from {', '.join(UNIT_NAMES)}.")


@cache
def segmenter() -> "jieba.Tokenizer":
    """A jieba tokenizer with the packaged dictionary, whatever words the program has added to jieba's own."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about pkg_resources and escape sequences
        import jieba

    jieba.setLogLevel(logging.ERROR)
    own = jieba.Tokenizer()
    # An empty folder for its cache: one in the shared temporary folder may hold anybody's dictionary.
    with TemporaryDirectory() as own.tmp_dir:
        own.initialize()
    return own
