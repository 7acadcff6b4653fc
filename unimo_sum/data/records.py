"""One row of a data file, whatever its format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from unimo_sum.text.cleaning import cleaning_notes
from unimo_sum.text.replies import flaw_of

Rows = Iterator[tuple[int, Mapping[str, Any]]]  # what each format yields: a line or row number, and the row


@dataclass(frozen=True, slots=True)
class Origin:
    """The file and the columns that a record was read from."""

    name: str = ""
    source: str | None = None
    targets: tuple[str, ...] = ()
    source_is_named: bool = False  # by --source_field


@dataclass(frozen=True, slots=True)
class Record:
    source: str  # cleaned; "" when empty or missing
    references: tuple[str, ...]  # cleaned; none is blank; the title is first
    row: Mapping[str, Any]  # as read, in the file's column order
    number: int  # the line or row, for messages
    origin: Origin = Origin()
    raw_source: str = ""  # before cleaning; "" unless the record came from a reader
    task: str = ""  # with --tasks, a row gives a record for each
    raw_title: str = ""  # the first reference, likewise before cleaning
    prefix: str = ""  # from the columns that are named to steer
    keywords: tuple[str, ...] = ()
    from_chat: bool = False  # the source was a request to a chat model, and the title its reply

    def as_given(self) -> bytes:
        """All of the row that its summary depends on, as the file has it: what a run is recognized by."""
        steering = [self.prefix, *self.keywords] if self.prefix or self.keywords else []
        return "\0".join([self.raw_source or self.source, *steering]).encode(errors="replace")

    @property
    def flaw(self) -> str:
        """Why a chat model's reply is not to be learnt, or nothing."""
        if not (self.from_chat and self.raw_title):
            return ""
        return flaw_of(next(iter(self.references), ""), self.source)

    @property
    def notes(self) -> tuple[str, ...]:
        """What its summary should say about the cleaning of its source."""
        return cleaning_notes(self.raw_source, self.source)
