"""A folder of documents, as a row for each."""

import logging
import re
from pathlib import Path

from unimo_sum.data.fields import FILE, LONE_SOURCE, LONE_TARGET
from unimo_sum.data.readers.documents import DOCUMENTS
from unimo_sum.data.readers.streams import read_text, suffix_of
from unimo_sum.data.records import Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
MOST_NAMED = 20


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


def folder_rows(path: str, settings: FileSettings, column: str) -> Rows:
    """A row for each file in or below the folder that has a reader. The others are named."""
    readers = {".txt": read_text} | DOCUMENTS
    found = (file.relative_to(path) for file in Path(path).rglob("*") if file.is_file())
    names = sorted((name for name in found if not is_hidden(name)), key=natural_order)
    articles = [name for name in names if suffix_of(name.name) in readers]
    if not articles:
        raise UserError(f"{path} is a folder with no articles ({', '.join(readers)}) in it. Give a data file.")
    if others := [name.as_posix() for name in names if suffix_of(name.name) not in readers]:
        more = f" and {len(others) - MOST_NAMED:,} more" if len(others) > MOST_NAMED else ""
        logger.warning(
            "%s: left out, as no document reader takes them: %s%s", path, ", ".join(others[:MOST_NAMED]), more
        )
    for number, name in enumerate(articles, 1):
        text = readers[suffix_of(name.name)](str(Path(path, name)), settings.encoding)
        yield number, {FILE: name.as_posix()} | document_row(text, settings, column)
