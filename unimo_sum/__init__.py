"""Train and run UNIMO summarizers on PaddlePaddle."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unimo_sum.errors import UserError

if TYPE_CHECKING:
    from unimo_sum.summarizer import Summarizer, Summary

__version__ = "0.1.0"
__all__ = ["Summarizer", "Summary", "UserError"]


def __getattr__(name: str) -> Any:
    """Late, so that `--help` does not wait for NumPy and the tokenizer."""
    if name in __all__:
        return getattr(import_module("unimo_sum.summarizer"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
