"""Following a file's columns as its rows go by, and noticing when the wrong one is read as the article."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from statistics import fmean
from typing import Any

from unimo_sum.data.cells import cell_text
from unimo_sum.data.chats import CHATS, is_chat
from unimo_sum.data.fields import (
    FILE,
    FLAGS,
    LONE_SOURCE,
    LONE_TARGET,
    PREDICTION,
    field_flag,
    find_fields,
    longest_column,
    may_be_chosen,
    show_columns,
)
from unimo_sum.data.records import Origin, Record, Rows
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

logger = logging.getLogger(__name__)
FIELDS_WITHIN = 1000  # rows: in JSON, the first ones may lack a field
INSTRUCTION = "instruction"  # in Alpaca's format it may hold the article, and `input` nothing
ROWS_JUDGED = 200  # of each file
MOST_ROWS, SHORTER_BY = 0.8, 0.75  # a task whose two sides are about as long is no mistake
LONGEST_NAME = 200  # characters of a publisher or a web address
PROSE = re.compile(r"[。！？，]|[\u4e00-\u9fff][,!?]|(?: \S+){8}")


class Columns:
    """The source and reference columns, chosen again whenever a row brings a column that could be one."""

    def __init__(self, name: str, settings: FileSettings, need_source: bool, need_target: bool) -> None:
        self.name, self.settings, self.need_source, self.need_target = name, settings, need_source, need_target
        self.seen: dict[str, Any] = {}
        self.known: set[str] = set()
        self.origin = Origin(name)
        self.doubts: set[str] = set()

    def notice(self, row: Mapping[str, Any]) -> None:
        """Choose the columns again, now that `row` has brought new ones."""
        new = {column: value for column, value in row.items() if column not in self.known}
        self.seen |= new
        self.known.update(row)
        first = len(self.seen) - len(new) + 1
        if not any(may_be_chosen(column, position, self.settings) for position, column in enumerate(new, first)):
            return  # or a file whose every row has a new key would take quadratic time
        found = find_fields(list(self.seen), self.settings, self.need_source)
        sources = self.unambiguous(found.sources, "article", self.need_source)
        chosen = self.settings.target_field
        targets = found.targets if chosen else self.unambiguous(found.targets, "summary", self.need_target)
        targets = targets and targets + found.more
        if not (found.sources or self.settings.source_field):
            sources = [column for column in self.seen if column in CHATS and is_chat(self.seen[column])][:1]
        if sources and not (found.targets or chosen) and is_chat(self.seen[sources[0]]):
            targets = sources
        if not self.need_source and list(self.seen) == [LONE_TARGET]:
            targets = [LONE_TARGET]  # one text a line: any flag is meant for another file
        self.origin = Origin(
            self.name, sources[0] if sources else None, tuple(targets), bool(self.settings.source_field)
        )

    def unambiguous(self, columns: list[str], role: str, needed: bool) -> list[str]:
        """The one column that fits a role. Several are an error if the role is needed, and else a warning."""
        if len(columns) < 2:
            return columns
        message = f"{self.name}: the {role} could be {' or '.join(columns)}. Choose with {FLAGS}."
        if needed:
            raise UserError(message)
        if role not in self.doubts:
            self.doubts.add(role)
            logger.warning("%s Neither is read.", message)
        return []

    def problem(self, rows: Sequence[Mapping[str, Any]]) -> str:
        """Why the file cannot be read if `rows` are all that it has, or ""."""
        source, choose = self.origin.source, f"Choose the columns with {FLAGS}"
        if self.need_source and source is None:
            longest = longest_column(rows)
            likely = f", such as {field_flag('source', longest)}" if longest else ""
            return f"has no column {self.settings.source_field or 'for the article'}. {choose}{likely}."
        may_be_alpaca = self.need_source and source and INSTRUCTION in self.known and not self.settings.source_field
        if may_be_alpaca and not any(row.get(str(source)) for row in rows):
            return f"has no text in its column {source}. If the articles are there, give --source_field {INSTRUCTION}."
        if self.need_target and not self.origin.targets:
            if list(self.seen) == [FILE, LONE_SOURCE]:
                return "has no titles. If each file starts with its title, add --title_on_first_line."
            if PREDICTION in self.known and not self.settings.target_field:
                choose = (
                    f"If its machine-written {PREDICTION} column has been corrected, give --target_field {PREDICTION}"
                )
            elif list(self.seen) == [LONE_SOURCE]:
                choose = "Add a title column, or keep the sources in NAME.src and their titles in NAME.tgt"
            return f"has no column {self.settings.target_field or 'for the summary'}. {choose}."
        return ""

    def find(self, rows: Rows) -> Rows:
        """All the rows, after reading ahead until the needed columns have appeared."""
        head = []
        for number, row in rows:
            head.append((number, row))
            if not self.known.issuperset(row):
                self.notice(row)
            if not self.problem([row]) or len(head) == FIELDS_WITHIN:
                break
        if not head:
            raise UserError(f"{self.name} has no rows. Check that it is the right file.")
        if problem := self.problem([row for _, row in head]):
            raise UserError(f"{self.name} {problem}\nIt has {show_columns(self.seen)}")
        return chain(head, rows)


def refuse_swapped(records: Iterable[Record]) -> Iterator[Record]:
    """The same records, unless a file's first ones show that the wrong column is read as the article."""
    for _, of_one_file in groupby(records, lambda record: record.origin.name):
        head = list(islice(of_one_file, ROWS_JUDGED))
        if message := wrong_column(head):
            raise UserError(message)
        yield from head
        yield from of_one_file  # noqa: B031  # it goes on after the head


def wrong_column(records: Sequence[Record]) -> str | None:
    """A message that names the likely columns, if the sources of these records of one file cannot be articles."""
    records = [record for record in records if record.source]
    if not records or records[0].origin.source is None:
        return None
    return shorter_than_titles(records) or mere_names(records)


def shorter_than_titles(records: Sequence[Record]) -> str | None:
    if not (titled := [record for record in records if record.references]):
        return None
    sources, titles = fmean(len(row.source) for row in titled), fmean(len(row.references[0]) for row in titled)
    if fmean(len(row.source) < len(row.references[0]) for row in titled) < MOST_ROWS or sources >= SHORTER_BY * titles:
        return None
    origin = titled[0].origin
    source, title = str(origin.source), origin.targets[0]
    longest = longest_column(record.row for record in records) or title
    likely = field_flag("source", longest), field_flag("target", source if longest == title else title)
    return (
        f"{origin.name}: the sources ({source}, about {sources:.0f} characters) are shorter than "
        f"their titles ({title}, about {titles:.0f}).\nThe columns are probably {' '.join(likely)}"
    )


def mere_names(records: Sequence[Record]) -> str | None:
    """A message, if a column taken for its name alone holds publishers or addresses, and another holds prose."""
    origin = records[0].origin
    if origin.source_is_named or not (longest := longest_column(record.row for record in records)):
        return None

    def holds_the_article(record: Record) -> bool:
        other = cell_text(record.row.get(longest))
        is_name = len(record.source) < LONGEST_NAME and not PROSE.search(record.source)
        return is_name and len(other) > len(record.source) and bool(PROSE.search(other))

    if longest in (origin.source, *origin.targets) or fmean(map(holds_the_article, records)) < MOST_ROWS:
        return None
    return (
        f'{origin.name}: the column {origin.source} holds no articles, but "{records[0].source[:30]}" and the like.\n'
        f"They are probably in another: give {field_flag('source', longest)}"
    )
