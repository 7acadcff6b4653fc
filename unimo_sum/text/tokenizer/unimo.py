"""The one tokenizer: UNIMOTokenizer's ids and `gen_encode`, with character offsets and without Paddle."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from unimo_sum.errors import UserError
from unimo_sum.text.codec import Encoding
from unimo_sum.text.tokenizer import layout
from unimo_sum.text.tokenizer.files import filler_token, read_folder, write_folder
from unimo_sum.text.tokenizer.spacing import is_in_word, join_text
from unimo_sum.text.tokenizer.wordpiece import LINE_TOKEN, SPACE_TOKEN, WordPiece

_RESERVED = re.compile(r"<(filler|extra_id)_\d+>")


class TargetMarks(NamedTuple):
    start: int  # the token from which a summary's first is predicted
    end: int


class MissingTokenError(UserError, AttributeError):
    """The vocabulary lacks a special token that was asked for."""


def _special_id(role: str) -> Any:
    def look_up(self: "Tokenizer") -> int:
        token = self.options[role]
        if token not in self.vocab:
            raise MissingTokenError(f"The vocabulary has no {token}. Name its {role}: --tokenizer_kwargs {role} TOKEN.")
        return self.vocab[token]

    return property(look_up)


class Tokenizer:
    unk_token_id = unknown_id = _special_id("unk_token")
    pad_token_id = pad = _special_id("pad_token")
    sep_token_id = sep = _special_id("sep_token")
    cls_token_id = bos_token_id = cls = bos = _special_id("cls_token")
    mask_token_id = eos_token_id = mask = eos = eod = _special_id("mask_token")

    def __init__(
        self,
        vocab: dict[str, int],
        do_lower_case: bool = True,
        unk_token: str = "[UNK]",
        sep_token: str = "[SEP]",
        pad_token: str = "[PAD]",
        cls_token: str = "[CLS]",
        mask_token: str = "[MASK]",
        model_max_length: int | None = None,
    ) -> None:
        named = {token_id: token for token, token_id in vocab.items()}
        self.vocab_size = max(named, default=-1) + 1
        # A token listed twice in a vocabulary file leaves an id without a name.
        self.inv_vocab = {i: named[i] if i in named else filler_token(i) for i in range(self.vocab_size)}
        self.vocab = {token: token_id for token_id, token in self.inv_vocab.items()} | vocab
        self.do_lower_case, self.model_max_length = do_lower_case, model_max_length
        pad_token = pad_token if pad_token in vocab else mask_token
        roles = {"unk": unk_token, "sep": sep_token, "pad": pad_token, "cls": cls_token, "mask": mask_token}
        self.options: dict[str, Any] = {f"{role}_token": token for role, token in roles.items()}
        self.options |= {"do_lower_case": do_lower_case, "model_max_length": model_max_length}

        reserved = [token for token in self.vocab if _RESERVED.fullmatch(token)]
        extra = [token for token in reserved if token.startswith("<extra_id")]
        self.additional_special_tokens_ids = [vocab[token] for token in extra]
        self.special_ids = frozenset(self.vocab[token] for token in [*roles.values(), *reserved] if token in self.vocab)
        banned = [token for token in [pad_token, cls_token, *reserved] if token in self.vocab and token != mask_token]
        self.never_generated: list[int] = sorted({self.unk_token_id, *(self.vocab[token] for token in banned)})
        self.wordpiece = WordPiece(self.vocab, unk_token, do_lower_case, whole_tokens=extra)
        self.gap_ids = frozenset(self.vocab[token] for token in (SPACE_TOKEN, LINE_TOKEN) if token in self.vocab)
        self.pieces: dict[int, tuple[bytes, bool]] = {}

    @classmethod
    def from_pretrained(cls, folder: str | Path, **overrides: Any) -> "Tokenizer":
        """Load a local UNIMO or BERT folder. It is only read: nothing is downloaded and no code in it runs."""
        vocab, options = read_folder(Path(folder))
        return cls(vocab, **options | overrides)

    def save_pretrained(self, folder: str | Path) -> None:
        write_folder(Path(folder), self.vocab, self.options)

    def with_tokens(self, tokens: Iterable[str]) -> "Tokenizer":
        """This tokenizer, with those of `tokens` that it lacks appended."""
        new = [token for token in dict.fromkeys(tokens) if token not in self.vocab]
        appended = {token: token_id for token_id, token in enumerate(new, self.vocab_size)}
        return Tokenizer(self.vocab | appended, **self.options) if new else self

    def __len__(self) -> int:
        return self.vocab_size

    def encode(self, text: str, max_tokens: int | None = None) -> Encoding:
        """The ids and character offsets of the text, or of its first `max_tokens`, with no marks around them."""
        return self.wordpiece.encode(text, max_tokens)

    def encode_summary(self, text: str, max_tokens: int | None = None) -> Encoding:
        return self.wordpiece.encode_summary(text, max_tokens)

    def piece(self, token: int, before: str) -> bytes:
        """The token's bytes, in lower case, after a space if it would else run into the word before it."""
        if token not in self.pieces:
            name = "" if token in self.special_ids else self.inv_vocab[token]
            text = {SPACE_TOKEN: " ", LINE_TOKEN: "\n"}.get(name) or name.removeprefix("##")
            self.pieces[token] = text.encode(), text == name and is_in_word(text[:1])
        piece, opens_word = self.pieces[token]
        return b" " + piece if opens_word and is_in_word(before[-1:]) else piece

    def unwritten(self, vocab_size: int, but: Iterable[int]) -> list[int]:
        """The rows of a model's table that stand for no text."""
        return sorted({*self.special_ids, *range(self.vocab_size, vocab_size)}.difference(but))

    def tokenize(self, text: str) -> list[int]:
        return self.encode(text).ids

    def detokenize(self, token_ids: Iterable[int]) -> str:
        """Text from ids alone, special tokens left out. `render` does better, given the source."""
        tokens = self.convert_ids_to_tokens([i for i in map(int, token_ids) if i not in self.special_ids])
        return join_text(self.merge_subword(tokens))

    def convert_tokens_to_ids(self, tokens: str | Iterable[str]) -> Any:
        if isinstance(tokens, str):
            return self.vocab.get(tokens, self.unk_token_id)
        return [self.convert_tokens_to_ids(token) for token in tokens]

    def convert_ids_to_tokens(self, ids: int | Iterable[int]) -> Any:
        """An id past the vocabulary, which only its source can explain, gives the unknown token."""
        if isinstance(ids, Iterable):
            return [self.convert_ids_to_tokens(int(token_id)) for token_id in ids]
        return self.inv_vocab.get(ids, self.options["unk_token"])

    def merge_subword(self, tokens: Iterable[str]) -> list[str]:
        words: list[str] = []
        for token in tokens:
            if words and token.startswith("##"):
                words[-1] += token[2:]
            else:
                words.append(" " if token in (SPACE_TOKEN, LINE_TOKEN) else token.removeprefix("##"))
        return words

    def target_marks(self, objective: str) -> TargetMarks:
        if objective == "mask_slot":
            return TargetMarks(self.mask_token_id, self.sep_token_id)
        return TargetMarks(self.cls_token_id, self.mask_token_id)

    def gen_encode(
        self,
        source: str | list[int],
        title: str | None = None,
        target: str | list[int] | None = None,
        max_seq_len: int = 512,
        max_title_len: int = 128,
        max_target_len: int = 128,
        return_position_ids: bool = True,
        return_token_type_ids: bool = True,
        return_attention_mask: bool = True,
        return_length: bool = False,
        add_start_token_for_decoding: bool = False,
        pad_to_max_seq_len: bool = False,
        return_tensors: bool = False,
        is_split_into_words: bool = False,  # PaddleNLP ignores it too
        continuous_position: bool = False,
        *,
        return_labels: bool = False,
        objective: str = "next_token",
    ) -> layout.Features:
        """The features of `[CLS] (title [SEP]) source [SEP] [CLS] target [MASK]`, from texts or from their ids.

        `return_tensors` gives NumPy arrays, and `return_labels` adds `masked_positions` and `labels`.
        """

        def ids_of(part: str | list[int], most: int) -> list[int]:
            return self.encode(part, max(most, 0)).ids if isinstance(part, str) else part[: max(most, 0)]

        if target is not None and add_start_token_for_decoding:
            raise UserError("gen_encode got both target and add_start_token_for_decoding. Give one of them.")
        start, end = self.target_marks(objective)
        first, second = [self.cls_token_id], [start] if add_start_token_for_decoding else []
        if title is not None:
            first += [*ids_of(title, max_title_len - 1), self.sep_token_id]
        if target is not None:
            second = [start, *ids_of(target, max_target_len - 2), end]
        taken = len(second) if target is None else layout.target_length(len(second) - 2, objective)
        room = max_seq_len - len(first) - taken - 1
        if room < 0:
            raise UserError(
                f"max_seq_len {max_seq_len} leaves no room for the source. Raise it, or lower max_target_len."
            )
        first += [*ids_of(source, room), self.sep_token_id]

        features = layout.lay_out(first, second, continuous_position, return_attention_mask, objective)
        if pad_to_max_seq_len:
            features = layout.pad_left(features, max_seq_len - features["seq_len"], self.pad_token_id)
        wanted = {
            "token_type_ids": return_token_type_ids,
            "seq_len": return_length,
            "position_ids": return_position_ids,
            "masked_positions": return_labels,
            "labels": return_labels,
        }
        features = {name: value for name, value in features.items() if wanted.get(name, True)}
        return layout.as_batch_of_one(features) if return_tensors else features
