"""Files that are one article each. A new kind is one function and one line in DOCUMENTS."""

import re
from collections.abc import Callable

from unimo_sum.data.readers.pdf import pdf_text
from unimo_sum.data.readers.streams import read_text, suffix_of
from unimo_sum.data.readers.subtitles import subtitle_text
from unimo_sum.data.readers.word import word_text
from unimo_sum.text.cleaning import Markup

# From a file's path and --encoding to its text. A file that it cannot read is a UserError.
DocumentReader = Callable[[str, str], str]
MARKED_UP: dict[str, Markup] = {
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".md": "markdown",
    ".markdown": "markdown",
}
DOCUMENTS: dict[str, DocumentReader] = {
    **dict.fromkeys(MARKED_UP, read_text),
    ".docx": word_text,
    ".pdf": pdf_text,
    ".srt": subtitle_text,
    ".vtt": subtitle_text,
}
PAGE_START = re.compile(r"\s*<(!doctype html|html[\s>])", re.I)


def markup_of(name: str) -> Markup | None:
    """The markup in the text that is read from a file of this name, or None if the name does not tell."""
    suffix = suffix_of(name)
    return MARKED_UP.get(suffix, "none") if suffix in DOCUMENTS else None


def starts_page(line: str) -> bool:
    """Whether a page starts on this line and goes on. A crawl may have a whole page on each line."""
    return bool(PAGE_START.match(line)) and "</html>" not in line.lower()
