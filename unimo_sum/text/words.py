"""Chinese text into words."""

import logging
import warnings
from functools import cache
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jieba


@cache
def segmenter() -> "jieba.Tokenizer":
    """A jieba tokenizer with the packaged dictionary, whatever words the program has added to jieba's own."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about pkg_resources and escape sequences
        import jieba

    jieba.setLogLevel(logging.ERROR)
    own = jieba.Tokenizer()
    # An empty folder for its cache: one in the shared temporary folder may hold anybody's dictionary.
    with TemporaryDirectory() as own.tmp_dir:
        own.initialize()
    return own
