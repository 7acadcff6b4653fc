"""A source as the model sees it: fitted to its room, with the way back from its tokens to its characters."""

from dataclasses import dataclass, field

from unimo_sum.errors import UserError
from unimo_sum.text.codec import Encoding
from unimo_sum.text.tokenizer.selection import select_sentences
from unimo_sum.text.tokenizer.unimo import Tokenizer
from unimo_sum.text.tokenizer.windows import MOST_TOKENS, split_windows


@dataclass(frozen=True, eq=False)
class Source:
    text: str  # what fitted
    ids: list[int]  # [CLS] … [SEP]
    copy_ids: list[int]  # the same, but each distinct unknown string has an id of its own past the vocabulary
    offsets: list[tuple[int, int]]  # of each id in `text`; empty for [CLS] and [SEP]
    truncated: bool
    unknown: dict[str, int]  # the unknown strings and their copy ids
    tokenizer: Tokenizer = field(repr=False)
    windows: list[range]  # the places in `ids` of each window's tokens; one, unless it is read in windows

    def copy_ids_of(self, title: str, encoding: Encoding | None = None) -> list[int]:
        """The title's ids, with the copy id for each unknown string that this source has."""
        unk = self.tokenizer.unk_token_id
        ids, offsets = encoding or self.tokenizer.encode_summary(title)
        return [
            self.unknown.get(title[start:end], unk) if token_id == unk else token_id
            for token_id, (start, end) in zip(ids, offsets, strict=True)
        ]


def read_source(text: str, tokenizer: Tokenizer, budget: int, strategy: str = "truncate") -> Source:
    """Fit `text` into `budget` tokens, or into windows of so many, not counting [CLS] and [SEP]."""
    if budget < 0 or (budget == 0 and strategy == "windows"):
        raise UserError("No room is left for the source. Raise --max_seq_len, or lower the summary's length.")
    most = MOST_TOKENS if strategy == "windows" else budget
    encoding = tokenizer.encode(text, most + 1)
    truncated = len(encoding.ids) > most
    if truncated:
        if strategy == "select":
            text = select_sentences(text, tokenizer, budget)
            encoding = tokenizer.encode(text, budget + 1)
        text, encoding = _cut(text, encoding, most, tokenizer)

    unk, unknown = tokenizer.unk_token_id, dict[str, int]()
    copy_ids = [
        unknown.setdefault(text[start:end], tokenizer.vocab_size + len(unknown)) if token_id == unk else token_id
        for token_id, (start, end) in zip(*encoding, strict=True)
    ]
    cls, sep = tokenizer.cls_token_id, tokenizer.sep_token_id
    offsets = [(0, 0), *encoding.offsets, (len(text), len(text))]
    windows = [range(window.start + 1, window.stop + 1) for window in split_windows(text, encoding, budget)]
    ids, copy_ids = [cls, *encoding.ids, sep], [cls, *copy_ids, sep]
    return Source(text, ids, copy_ids, offsets, truncated, unknown, tokenizer, windows)


def _cut(text: str, encoding: Encoding, budget: int, tokenizer: Tokenizer) -> tuple[str, Encoding]:
    if len(encoding.ids) <= budget:
        return text, encoding
    if budget and encoding.ids[budget - 1] == tokenizer.wordpiece.space_id:
        budget -= 1  # a space at the end of a text is no token
    kept = Encoding(encoding.ids[:budget], encoding.offsets[:budget])
    return text[: kept.offsets[-1][1]] if budget else "", kept
