"""Classes of characters that several text modules tell apart."""

import re

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Whatever is written without spaces around it: ideographs, kana, their punctuation and full-width forms.
CJK = HAN + "\u3001-\u30ff\ufe30-\ufe4f\uff01-\uff65\uffe0-\uffe6"
LATIN = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f"

has_han = re.compile(f"[{HAN}]").search
has_cjk = re.compile(f"[{CJK}]").search
has_latin = re.compile(f"[{LATIN}]").search
