"""Text to ids and back, whatever the vocabulary."""

from collections.abc import Hashable
from typing import NamedTuple, Protocol

Tokens = tuple[int, ...]


class Encoding(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]  # the characters of each token


class Marks(NamedTuple):
    """The control tokens around a text."""

    before: list[int]
    after: list[int]


class Codec(Hashable, Protocol):
    vocab_size: int

    def encode(self, text: str, max_tokens: int | None = None) -> Encoding:
        """The tokens of a text, or its first so many. A text that spells a control token stays text."""

    def encode_summary(self, text: str, max_tokens: int | None = None) -> Encoding:
        """The same for what the model is to write, whose line breaks count."""

    def piece(self, token: int, before: str) -> bytes:
        """The bytes that a token adds to the text `before` it. They may be a part of a character."""


def as_string(tokens: Tokens | list[int]) -> str:
    """The tokens as one character each, for Python's substring search."""
    return "".join(map(chr, tokens))
