"""Following a file's columns as its rows go by."""

import logging
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from unimo_sum.data.chats import CHATS, is_chat
from unimo_sum.data.fields import (
    FILE,
    FLAGS,
    LONE_SOURCE,
    LONE_TARGET,
    field_flag,
    find_fields,
    longest_column,
    may_be_chosen,
    show_columns,
)
from unimo_sum.data.records import Origin, Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
FIELDS_WITHIN = 1000  # rows: in JSON, the first ones may lack a field
INSTRUCTION = "instruction"  # in Alpaca's format it may hold the article, and `input` nothing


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
        self.origin = Origin(self.name, sources[0] if sources else None, tuple(targets))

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
            if list(self.seen) == [LONE_SOURCE]:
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
