"""Train and run UNIMO summarizers on PaddlePaddle."""

from importlib import import_module
from typing import TYPE_CHECKING

from unimo_sum.errors import UserError
from unimo_sum.runtime.launcher_logs import hide_environment

if TYPE_CHECKING:
    from unimo_sum.metrics.evaluation import evaluate
    from unimo_sum.summarizer import Summarizer
    from unimo_sum.summary import Summary
    from unimo_sum.training.model import Model
    from unimo_sum.training.run import train

__version__ = "0.2.0"
__all__ = ["Model", "Summarizer", "Summary", "UserError", "evaluate", "train"]
_MODULES = {
    "Model": "training.model",
    "Summarizer": "summarizer",
    "Summary": "summary",
    "evaluate": "metrics.evaluation",
    "train": "training.run",
}

hide_environment()  # before anything can be slow or fail


def __getattr__(name: str) -> object:
    """Imports late, so that `--help` does not wait for NumPy and the tokenizer."""
    if name in _MODULES:
        return getattr(import_module(f"unimo_sum.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
