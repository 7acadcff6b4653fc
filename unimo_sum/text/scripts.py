"""Classes of characters, and the language that they tell."""

import re
from collections.abc import Collection

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Whatever is written without spaces around it: ideographs, kana, their punctuation and full-width forms.
CJK = HAN + "\u3001-\u30ff\ufe30-\ufe4f\uff01-\uff65\uffe0-\uffe6"
LATIN = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f"
CLOSER_OF = dict(zip('“‘《〈「『（【〔([{"', '”’》〉」』）】〕)]}"', strict=True))

has_han = re.compile(f"[{HAN}]").search
has_cjk = re.compile(f"[{CJK}]").search
has_latin = re.compile(f"[{LATIN}]").search


SAMPLE_CHARS = 400  # of an article, to tell its language
HAN_CHARACTER, LATIN_WORD = re.compile(f"[{HAN}]"), re.compile("[A-Za-z]+")


def is_chinese(article: str) -> bool:
    sample = article[:SAMPLE_CHARS]
    return len(HAN_CHARACTER.findall(sample)) > len(LATIN_WORD.findall(sample))


def are_chinese(texts: Collection[str]) -> bool:
    """Whether most of them have a Chinese character."""
    return 2 * sum(bool(has_han(text)) for text in texts) > len(texts)
