"""Files that are one article each, and folders of them. A new kind is one function and one line in DOCUMENTS."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from unimo_sum.data.fields import FILE, LONE_SOURCE, LONE_TARGET
from unimo_sum.data.readers.pdf import pdf_text
from unimo_sum.data.readers.streams import read_text, suffix_of
from unimo_sum.data.readers.subtitles import subtitle_text
from unimo_sum.data.readers.word import word_text
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings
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
logger = logging.getLogger(__name__)
GIVE_UP_AFTER = 10  # unreadable files with no good one: the encoding is wrong, say


def markup_of(name: str) -> Markup | None:
    """The markup in the text that is read from a file of this name, or None if the name does not tell."""
    suffix = suffix_of(name)
    return MARKED_UP.get(suffix, "none") if suffix in DOCUMENTS else None


def starts_page(line: str) -> bool:
    """Whether a page starts on this line and goes on. A crawl may have a whole page on each line."""
    return bool(PAGE_START.match(line)) and "</html>" not in line.lower()


def document_row(text: str, settings: FileSettings, column: str) -> dict[str, str]:
    if not settings.title_on_first_line:
        return {column: text}
    title, _, body = text.lstrip().partition("\n")
    return {LONE_SOURCE: body, LONE_TARGET: title.strip()}


def natural_order(file: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", file.as_posix()))]


def is_hidden(name: Path) -> bool:
    """Whether it is a dot file, or the lock that Office keeps beside an open document."""
    return any(part.startswith((".", "~$")) for part in name.parts)


def document_names(path: str) -> list[Path]:
    """The files in or below a folder that have a reader, relative to it. A warning names the others."""
    found = (file.relative_to(path) for file in Path(path).rglob("*") if file.is_file())
    names = sorted((name for name in found if not is_hidden(name)), key=natural_order)
    suffixes = [".txt", *DOCUMENTS]
    if not (documents := [name for name in names if suffix_of(name.name) in suffixes]):
        raise UserError(f"{path} is a folder with no articles ({', '.join(suffixes)}) in it. Give a data file.")
    if others := [name.as_posix() for name in names if suffix_of(name.name) not in suffixes]:
        logger.warning("These files of %s are not read, as they are of no known kind: %s", path, ", ".join(others))
    return documents


def folder_rows(path: str, settings: FileSettings, column: str) -> Rows:
    """A row for each document. One that cannot be read is named and has no text, so that the others are still done."""
    names, failures = document_names(path), 0
    for number, name in enumerate(names, 1):
        try:
            text = DOCUMENTS.get(suffix_of(name.name), read_text)(str(Path(path, name)), settings.encoding)
        except UserError as error:
            if (failures := failures + 1) == number == min(len(names), GIVE_UP_AFTER):
                raise
            logger.warning("%s", error)
            text = ""
        yield number, {FILE: name.as_posix()} | document_row(text, settings, column)
