"""Text to ids and offsets: the `tokenizers` pipeline that cuts text as PaddleNLP's UNIMOTokenizer does."""

import re
from bisect import bisect_left

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

from unimo_sum.text.codec import Encoding
from unimo_sum.text.scripts import CJK
from unimo_sum.text.visible import without_surrogates

MAX_WORD_LENGTH = 100  # a longer word is unknown
SPACE_TOKEN = "[SPACE]"  # no text can spell it, since brackets are split off
LINE_TOKEN = "[LINE]"  # ends each line of a summary that has several
_SYMBOL = r"[\p{S}\u00b2\u00b5\u00ba\u00d8\u014b\u01b1\u3007\x{2b820}-\x{2b91f}]"
_FINAL_SIGMA = r"(?<=\p{Cased})Σ(?!\p{Cased})"  # Python lower-cases it by context; Rust does not
_SPACE_BESIDE_CJK = re.compile(rf"(?<=[{CJK}“”])\s+(?=\S)|(?<=\S)\s+(?=[{CJK}“”])")


class WordPiece:
    def __init__(self, vocab: dict[str, int], unk_token: str, lower_case: bool, whole_tokens: list[str]) -> None:
        model = tokenizers.models.WordPiece(vocab, unk_token=unk_token, max_input_chars_per_word=MAX_WORD_LENGTH)
        sigma = [normalizers.Replace(Regex(_FINAL_SIGMA), "ς")] if lower_case else []
        self.backend = tokenizers.Tokenizer(model)
        self.backend.normalizer = normalizers.Sequence([*sigma, normalizers.BertNormalizer(lowercase=lower_case)])
        self.backend.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Split(Regex(_SYMBOL), "isolated")]
        )
        self.backend.add_special_tokens(whole_tokens)
        self.space_id, self.line_id = vocab.get(SPACE_TOKEN), vocab.get(LINE_TOKEN)

    def words(self, text: str) -> list[str]:
        """The normalized words that are looked up in the vocabulary."""
        normalized = self.backend.normalizer.normalize_str(without_surrogates(text))
        return [word for word, _ in self.backend.pre_tokenizer.pre_tokenize_str(normalized)]

    def encode(self, text: str, max_tokens: int | None = None) -> Encoding:
        if max_tokens is None:
            return self._encode(text)
        # Cutting the text changes only its last word, so a long one need not be read to its end.
        safe_count = max_tokens + MAX_WORD_LENGTH + 1
        length = 2 * safe_count
        while len((head := self._encode(text[:length])).ids) <= safe_count and length < len(text):
            length *= 4
        return Encoding(head.ids[:max_tokens], head.offsets[:max_tokens])

    def encode_summary(self, text: str, max_tokens: int | None = None) -> Encoding:
        """As `encode`, but with the ends of its lines, if it has several and the vocabulary has their token."""
        if self.line_id is None or "\n" not in text:
            return self.encode(text, max_tokens)
        ids, offsets = [], []
        for line in re.finditer(r"\S.*", text):
            own, at = self._encode(line[0]), line.start()
            ids += [*own.ids, self.line_id]
            offsets += [*((at + start, at + end) for start, end in own.offsets), (line.end(), line.end())]
        return Encoding(ids[:max_tokens], offsets[:max_tokens])

    def _encode(self, text: str) -> Encoding:
        encoded = self.backend.encode(without_surrogates(text), add_special_tokens=False)
        plain = Encoding(encoded.ids, encoded.offsets)
        if self.space_id is None:
            return plain
        spaced, done = Encoding([], []), 0
        for space in _SPACE_BESIDE_CJK.finditer(text):
            place = bisect_left(plain.offsets, space.span())
            if done < place < len(plain.ids) and plain.offsets[place - 1][1] <= space.start():
                spaced.ids.extend([*plain.ids[done:place], self.space_id])
                spaced.offsets.extend([*plain.offsets[done:place], space.span()])
                done = place
        return Encoding(spaced.ids + plain.ids[done:], spaced.offsets + plain.offsets[done:])
