"""The public import path of the tokenizer."""

from unimo_sum.tokenizer.unimo import Tokenizer

__all__ = ["Tokenizer"]
