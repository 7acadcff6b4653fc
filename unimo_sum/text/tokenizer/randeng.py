"""The tokenizer of Randeng's Chinese Pegasus: jieba's words where the vocabulary has them, and else WordPiece."""

from pathlib import Path

from unimo_sum.text.codec import Encoding
from unimo_sum.text.tokenizer.files import read_folder
from unimo_sum.text.tokenizer.unimo import Tokenizer
from unimo_sum.text.words import segmenter

MOST_CHARS_PER_TOKEN = 32


class RandengTokenizer(Tokenizer):
    @classmethod
    def open(cls, folder: Path) -> "RandengTokenizer":
        """Its config names the marks as Pegasus does, but vocab.txt as BERT does."""
        return cls(read_folder(folder)[0], sep_token="[unused1]", mask_token="[unused3]", cls_token="[unused2]")

    def encode(self, text: str, max_tokens: int | None = None) -> Encoding:
        ids, offsets = list[int](), list[tuple[int, int]]()
        head = text if max_tokens is None else text[: MOST_CHARS_PER_TOKEN * max_tokens]
        for word, start, end in segmenter().tokenize(head, HMM=False):
            if word in self.vocab:
                pieces = Encoding([self.vocab[word]], [(0, end - start)])
            else:
                pieces = self.wordpiece.encode(word)
            ids += pieces.ids
            offsets += [(start + first, start + last) for first, last in pieces.offsets]
            if max_tokens is not None and len(ids) >= max_tokens:
                break
        return Encoding(ids[:max_tokens], offsets[:max_tokens])

    encode_summary = encode
