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
GIVE_UP_AFTER = 10  # unreadable files with no good one: the encoding is wrong, say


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
