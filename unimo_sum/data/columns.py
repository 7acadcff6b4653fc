"""Following a file's columns as its rows go by."""

import logging
from collections.abc import Mapping
from itertools import chain
from typing import Any

from unimo_sum.data.fields import FLAGS, find_fields, show_columns
from unimo_sum.data.records import Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
FIELDS_WITHIN = 1000  # rows: in JSON, the first ones may lack a field
LONE_SOURCE, LONE_TARGET = "content", "title"


class Columns:
    """The source and reference columns, chosen again whenever a row brings a column not seen before."""

    def __init__(self, name: str, settings: FileSettings, need_source: bool, need_target: bool) -> None:
        self.name, self.settings, self.need_source, self.need_target = name, settings, need_source, need_target
        self.seen: dict[str, Any] = {}
        self.known: set[str] = set()
        self.source: str | None = None
        self.targets: list[str] = []
        self.doubts: set[str] = set()

    def notice(self, row: Mapping[str, Any]) -> None:
        """Choose the columns again, now that `row` has brought new ones."""
        self.seen |= {column: value for column, value in row.items() if column not in self.known}
        self.known.update(row)
        found = find_fields(list(self.seen), self.settings, self.need_source)
        sources = self.unambiguous(found.sources, "article", self.need_source)
        self.source = sources[0] if sources else None
        chosen = self.settings.target_field
        targets = found.targets if chosen else self.unambiguous(found.targets, "summary", self.need_target)
        self.targets = targets and targets + found.more
        if not self.need_source and list(self.seen) == [LONE_TARGET]:
            self.targets = [LONE_TARGET]  # one text a line: any flag is meant for another file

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

    def lacking(self) -> str:
        """Words for the needed column that has not appeared yet, or ""."""
        if self.need_source and self.source is None:
            return self.settings.source_field or "for the article"
        return (self.settings.target_field or "for the summary") if self.need_target and not self.targets else ""

    def find(self, rows: Rows) -> Rows:
        """All the rows, after reading ahead until the needed columns have appeared."""
        head = []
        for number, row in rows:
            head.append((number, row))
            if not self.known.issuperset(row):
                self.notice(row)
            if not self.lacking() or len(head) == FIELDS_WITHIN:
                break
        if not head:
            raise UserError(f"{self.name} has no rows. Check that it is the right file.")
        if self.lacking():
            raise UserError(
                f"{self.name} has no column {self.lacking()}. Choose the columns with {FLAGS}.\n"
                f"It has {show_columns(self.seen)}"
            )
        return chain(head, rows)
