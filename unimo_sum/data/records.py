"""One row of a data file, whatever its format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Rows = Iterator[tuple[int, Mapping[str, Any]]]  # what each format yields: a line or row number, and the row


@dataclass(frozen=True, slots=True)
class Origin:
    """The file and the columns that a record was read from."""

    name: str = ""
    source: str | None = None
    targets: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Record:
    source: str  # cleaned; "" when empty or missing
    references: tuple[str, ...]  # cleaned; none is blank; the title is first
    row: Mapping[str, Any]  # as read, in the file's column order
    number: int  # the line or row, for messages
    origin: Origin = Origin()
    raw_source: str = ""  # before cleaning; "" unless the record came from a reader
    task: str = ""  # with --tasks, a row gives a record for each
