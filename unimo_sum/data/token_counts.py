"""Texts measured in a model's tokens or, with no model at hand, in something close to them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from unimo_sum.text.scripts import LATIN
from unimo_sum.text.tokenizer import Tokenizer

ROUGH_TOKEN = re.compile(rf"[0-9{LATIN}]+|\S")


@dataclass
class TokenCounts:
    lengths: list[int] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)  # what the vocabulary lacks
    texts_with_unknown: int = 0


def count_tokens(texts: Iterable[str], tokenizer: Tokenizer | None) -> TokenCounts:
    """The texts' lengths and unknown tokens. With no tokenizer, a word, character or mark is one token."""
    if tokenizer is None:
        return TokenCounts([len(ROUGH_TOKEN.findall(text)) for text in texts])
    counts, unk = TokenCounts(), tokenizer.unk_token_id
    for text in texts:
        ids, offsets = tokenizer.encode(text)
        unknown = [text[start:end] for token_id, (start, end) in zip(ids, offsets, strict=True) if token_id == unk]
        counts.lengths.append(len(ids))
        counts.unknown.update(unknown)
        counts.texts_with_unknown += bool(unknown)
    return counts
