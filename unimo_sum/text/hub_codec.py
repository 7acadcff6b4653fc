"""The tokenizer of a hub's model, from its tokenizer.json or its SentencePiece file. None of the folder's code runs."""

import json
import re
import secrets
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import tokenizers

from unimo_sum.errors import UserError
from unimo_sum.text.codec import Encoding, Marks
from unimo_sum.text.visible import without_surrogates

SENTENCEPIECE_FILES = ("spiece.model", "tokenizer.model", "sentencepiece.model")
LOOKS_LIKE_A_MARK = re.compile(r"<.+>|\[.+\]")  # such as Qwen's <think>, which is not declared special
BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
SETTLED_TOKENS = 64  # cutting a text changes only so many of its last tokens

# Byte-level BPE shows a printable byte as itself, and the others as the characters from U+0100 on.
PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
UNPRINTABLE = {0x100 + rank: byte for rank, byte in enumerate(sorted({*range(0x100)} - {*PRINTABLE}))}


class HubCodec:
    """Control tokens go by secret names in the backend, so that only a template can put one in, through `marked`."""

    def __init__(self, spec: dict[str, Any]) -> None:
        vocab, added = spec["model"]["vocab"], spec["added_tokens"]
        self.names = dict(enumerate(name for name, _ in vocab)) if isinstance(vocab, list) else inverted(vocab)
        self.added = {each["id"]: each["content"] for each in added}
        self.vocab_size = max([*self.names, *self.added]) + 1
        self.controls: dict[str, int] = {
            each["content"]: each["id"]
            for each in added
            if each["special"] or LOOKS_LIKE_A_MARK.fullmatch(each["content"])
        }
        self.is_byte_level = "ByteLevel" in json.dumps(spec["decoder"])
        self.unknown_id = spec["model"].get("unk_id")

        secret = secrets.token_hex(8)
        self.secret_names = {name: f"<{secret}:{token}>" for name, token in self.controls.items()}
        for each in added:
            each["content"] = self.secret_names.get(each["content"], each["content"])
        if isinstance(vocab, list):  # a unigram model would find them in the text by itself
            spec["model"]["vocab"] = [[self.secret_names.get(name, name), score] for name, score in vocab]
        self.backend = tokenizers.Tokenizer.from_str(json.dumps(spec | {"truncation": None, "padding": None}))
        self.true_ids = {self.backend.token_to_id(each["content"]): each["id"] for each in added}
        self.pieces: dict[int, bytes] = {}

    @classmethod
    def open(cls, folder: Path) -> "HubCodec":
        for name in ("tokenizer.json", *SENTENCEPIECE_FILES):
            if (file := folder / name).is_file():
                try:
                    return cls(json.loads(file.read_bytes()) if name == "tokenizer.json" else unigram_spec(file))
                except UserError:
                    raise
                except Exception as error:  # `tokenizers` raises nothing narrower
                    raise UserError(f"{file} is damaged ({error}). Copy or download the model again.") from error
        raise UserError(f"{folder} has no tokenizer.json. Save the model's tokenizer there with Transformers.")

    def marked(self, template_text: str) -> str:
        """The text in a form in which `encode` finds its control tokens."""
        if not self.controls:
            return template_text
        pattern = "|".join(map(re.escape, sorted(self.controls, key=len, reverse=True)))
        return re.sub(pattern, lambda found: self.secret_names[found[0]], template_text)

    def encode(self, text: str, max_tokens: int | None = None) -> Encoding:
        enough = len(text) if max_tokens is None else 8 * (max_tokens + SETTLED_TOKENS)
        while True:
            encoded = self.backend.encode(without_surrogates(text[:enough]), add_special_tokens=False)
            if enough >= len(text) or len(encoded) > (max_tokens or 0) + SETTLED_TOKENS:
                ids = [self.true_ids.get(token, token) for token in encoded.ids[:max_tokens]]
                return Encoding(ids, encoded.offsets[:max_tokens])
            enough *= 4

    encode_summary = encode

    @cached_property
    def marks(self) -> Marks:
        encoded = self.backend.encode("a")
        start, end = encoded.special_tokens_mask.index(0), encoded.special_tokens_mask[::-1].index(0)
        return Marks(encoded.ids[:start], encoded.ids[len(encoded) - end :])

    @cached_property
    def continuations(self) -> list[int]:
        """The tokens of one byte that go on with a character, so that one that was begun can always be ended."""
        names = (
            {chr(byte) for byte in PRINTABLE} | set(map(chr, UNPRINTABLE)) | {f"<0x{byte:X}>" for byte in range(256)}
        )
        single = (token for token, name in self.names.items() if name in names)
        return [token for token in single if b"\x80" <= self.piece(token) < b"\xc0"]

    def unwritten(self, vocab_size: int, but: Iterable[int]) -> list[int]:
        """The rows of a model's table that stand for no text."""
        rows = {*self.controls.values(), *range(self.vocab_size, vocab_size)}.difference(but)
        return sorted(row for row in rows if row < vocab_size)

    def piece(self, token: int, before: str = "") -> bytes:
        if token not in self.pieces:
            self.pieces[token] = self.bytes_of(token)
        return self.pieces[token]

    def bytes_of(self, token: int) -> bytes:
        name = self.added.get(token) or self.names.get(token, "")
        if name in self.controls:
            return b""
        if self.is_byte_level:
            return name.encode() if token in self.added else name.translate(UNPRINTABLE).encode("latin-1")
        if byte := BYTE_TOKEN.fullmatch(name):
            return bytes.fromhex(byte[1])
        return name.replace("▁", " ").encode()


def inverted(vocab: dict[str, int]) -> dict[int, str]:
    return {token: name for name, token in vocab.items()}


def unigram_spec(file: Path) -> dict[str, Any]:
    """A SentencePiece model of T5's kind, in the form of a tokenizer.json."""
    from sentencepiece import sentencepiece_model_pb2
    from tokenizers import Regex, models, normalizers, pre_tokenizers, processors

    model = sentencepiece_model_pb2.ModelProto.FromString(file.read_bytes())  # type: ignore[attr-defined]
    trained, rules = model.trainer_spec, model.normalizer_spec
    if trained.model_type != trained.UNIGRAM:
        raise UserError(f"{file} is not a unigram model. Save the tokenizer as tokenizer.json with Transformers.")
    vocab = [(each.piece, each.score) for each in model.pieces]
    backend = tokenizers.Tokenizer(models.Unigram(vocab, trained.unk_id, trained.byte_fallback))
    characters = [normalizers.Precompiled(rules.precompiled_charsmap)] if rules.precompiled_charsmap else []
    backend.normalizer = normalizers.Sequence([*characters, normalizers.Strip(), normalizers.Replace(Regex(" +"), " ")])
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="always" if rules.add_dummy_prefix else "never")
    backend.add_special_tokens([each.piece for each in model.pieces if each.type in (each.CONTROL, each.UNKNOWN)])
    backend.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", trained.eos_id)])
    return json.loads(backend.to_str())
