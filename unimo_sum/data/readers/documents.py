"""Files that are one article each. A new kind is one function and one line in DOCUMENTS."""

import re
from collections.abc import Callable

from unimo_sum.data.readers.streams import read_text

# From a file's path and --encoding to its text. A file that it cannot read is a UserError.
DocumentReader = Callable[[str, str], str]
DOCUMENTS: dict[str, DocumentReader] = dict.fromkeys([".html", ".htm", ".xhtml", ".md", ".markdown"], read_text)
PAGE_START = re.compile(r"\s*<(!doctype html|html[\s>])", re.I)


def starts_page(line: str) -> bool:
    """Whether a page starts on this line and goes on. A crawl may have a whole page on each line."""
    return bool(PAGE_START.match(line)) and "</html>" not in line.lower()
