"""UNIMO's tokenizer: the vocabulary, `gen_encode`, and fitting a long source."""

from unimo_sum.text.tokenizer.unimo import Tokenizer

__all__ = ["Tokenizer"]
