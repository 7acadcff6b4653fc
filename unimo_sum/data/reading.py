"""Any data as records, and any file of predictions as rows."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, product
from typing import Any, NamedTuple

from unimo_sum.data.cells import UNCALCULATED, cell_text
from unimo_sum.data.chats import PROMPTS, answer_in, first_exchange, is_chat, shared_opening, without_request
from unimo_sum.data.columns import ROWS_JUDGED, Columns
from unimo_sum.data.fields import FILE, FLAGS, LONE_SOURCE, LONE_TARGET, MORE_REFERENCES, PREDICTION, plain
from unimo_sum.data.readers import STRUCTURED, first_lines, pair_files, parallel_file, read_rows
from unimo_sum.data.readers.documents import markup_of
from unimo_sum.data.readers.json_rows import json_rows
from unimo_sum.data.readers.memory import ACCEPTED, frame_rows, memory_rows
from unimo_sum.data.readers.plain import parallel_rows
from unimo_sum.data.readers.streams import MAX_TEXT, display_name, read_pieces, suffix_of, too_long, whole_lines
from unimo_sum.data.records import Origin, Record, Rows
from unimo_sum.data.tags import drop_tags
from unimo_sum.errors import UserError
from unimo_sum.runtime.log import muted
from unimo_sum.settings import FileSettings
from unimo_sum.text.cleaning import clean, clean_summary, is_segmented

logger = logging.getLogger(__name__)
# A path, several paths, or rows: dicts, a DataFrame or a datasets.Dataset.
Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Iterable[Mapping[str, Any]]


class Table(NamedTuple):
    """One file's rows, or rows in memory."""

    name: str  # for messages
    rows: Rows
    settings: FileSettings  # with the fields that apply to it


class RawRow(NamedTuple):
    """A row with its texts as they are written in it."""

    number: int
    row: Mapping[str, Any]
    origin: Origin
    source: str
    summaries: list[list[str]]  # of each of the origin's target columns

    @property
    def from_chat(self) -> bool:
        """Whether it is a conversation, or a prompt and its answer in columns of their own."""
        source = self.origin.source
        return source is not None and (any(name in self.row for name in PROMPTS) or is_chat(self.row.get(source)))


def read_records(
    data: Data,
    settings: FileSettings,
    *,
    need_source: bool = True,
    need_target: bool = False,
    tasks: Sequence[str] = (),
) -> Iterator[Record]:
    """The rows of `data`, streamed. A file that lacks a needed column is refused; a row that does is still given.

    With `tasks`, which name summary columns, a row gives a record for each.
    """
    settings = replace(settings, target_field=",".join(tasks)) if tasks else settings
    # Only training looks for a parallel file that was not named: beside a file to predict, it may be an old output.
    lone_column, find_parallel = LONE_SOURCE if need_source else LONE_TARGET, need_source and need_target
    for table in tables_of(data, settings, lone_column, find_parallel, fixed_targets=bool(tasks)):
        columns = Columns(table.name, table.settings, need_source, need_target)
        rows = (raw_row(number, row, columns) for number, row in columns.find(table.rows))
        yield from cleaned_records(rows, table, tasks)
        if table.settings.target_field and not columns.origin.targets:
            logger.warning("%s has no column %s, so it has no references.", table.name, table.settings.target_field)


def cleaned_records(rows: Iterator[RawRow], table: Table, tasks: Sequence[str]) -> Iterator[Record]:
    head, settings = list(islice(rows, ROWS_JUDGED)), table.settings
    # A title or a short source cannot show that it is cut into words, but its file does.
    segmented = is_segmented([raw.source or " ".join(chain(*raw.summaries)) for raw in head])
    is_folder, markup = os.path.isdir(table.name), markup_of(table.name)  # noqa: PTH112
    opening = shared_opening([without_request(raw.source) for raw in head if raw.from_chat])
    for raw in chain(head, rows):
        source, from_chat = raw.source, settings.clean and raw.from_chat
        if from_chat:
            source = without_request(source).removeprefix(opening)
        if settings.clean:
            source = clean(source, markup_of(raw.row[FILE]) if is_folder else markup, segmented).strip()
        of_tasks = list(zip(tasks, raw.summaries, strict=False)) or [("", list(chain(*raw.summaries)))]
        for task, written in of_tasks:
            references = list(map(answer_in, written)) if from_chat else written
            if settings.clean:
                references = [clean_summary(text, segmented).strip() for text in references]
            if settings.drop_tags:
                references = [drop_tags(text, settings.drop_tags) for text in references]
            distinct, raw_title = tuple(dict.fromkeys(filter(None, references))), next(filter(None, written), "")
            yield Record(
                source, distinct, raw.row, raw.number, raw.origin, raw.source, task, raw_title, from_chat=from_chat
            )


def tables_of(
    data: Data, settings: FileSettings, lone_column: str, find_parallel: bool = False, fixed_targets: bool = False
) -> Iterator[Table]:
    """Each file of `data`, or its rows in memory."""
    if isinstance(data, Mapping):
        raise TypeError(f'A {type(data).__name__} is not rows; of several splits, take one: data["train"]. {ACCEPTED}')
    items: Any = [data] if isinstance(data, str | os.PathLike) else data
    if not (isinstance(items, list | tuple) and items and all(isinstance(item, str | os.PathLike) for item in items)):
        rows = memory_rows(frame_rows(items) if hasattr(items, "itertuples") else items)
        yield Table(f"The {type(data).__name__}", rows, settings)
        return
    files = pair_files(list(map(os.path.expanduser, items)), settings)
    each = settings_of_each([path for path, _ in files], settings, fixed_targets)
    for (path, targets), own in zip(files, each, strict=True):
        if targets is None and find_parallel:
            targets = parallel_file(path, own)
        rows = parallel_rows(path, targets, own.encoding) if targets else read_rows(path, own, lone_column)
        yield Table(display_name(path), rows, own)


def settings_of_each(paths: Sequence[str], settings: FileSettings, fixed_targets: bool = False) -> list[FileSettings]:
    """The settings for each of several files, which may name their columns differently.

    A file takes those names in a flag that it has, or else its usual columns. A flag that fits no file stays on all.
    """
    source, target = settings.source_field, settings.target_field
    if len(paths) < 2 or not (source or target) or "-" in paths:
        return [settings] * len(paths)

    def choices(flag: str | None) -> list[str | None]:
        return list(dict.fromkeys([flag, *(flag.split(",") if flag else ()), None]))

    pairs = product(choices(source), [target] if fixed_targets else choices(target))
    options = [replace(settings, source_field=sources, target_field=targets) for sources, targets in pairs]
    chosen = [next((option for option in options if has_fields(path, option)), settings) for path in paths]
    for flag in ("source_field", "target_field"):
        if not any(getattr(own, flag) for own in chosen):
            chosen = [replace(own, **{flag: getattr(settings, flag)}) for own in chosen]
    return chosen


def has_fields(path: str, settings: FileSettings) -> bool:
    """Whether a file has a source, and the titles that the settings name."""
    with muted("unimo_sum.data"), suppress(UserError):
        columns = Columns(path, settings, need_source=True, need_target=bool(settings.target_field))
        columns.find(read_rows(path, settings, LONE_SOURCE))
        return True
    return False


def raw_row(number: int, row: Mapping[str, Any], columns: Columns) -> RawRow:
    if not columns.known.issuperset(row):
        columns.notice(row)
    origin, summaries = columns.origin, []
    source = None if origin.source is None else row.get(origin.source)
    for column in origin.targets:
        value = row.get(column)
        if isinstance(value, str) and value.startswith("[") and plain(column) == MORE_REFERENCES:
            with suppress(ValueError, RecursionError):  # a list, as a table's cell holds it
                value = json.loads(value)
        if not isinstance(value, list):
            summaries.append([text_of(value, origin.name, number)])
        elif is_chat(value):
            summaries.append([text_of(first_exchange(value)[1], origin.name, number)])
        elif isinstance(source, list) and plain(column) != MORE_REFERENCES:  # both are lists of sentences
            summaries.append([text_of(value, origin.name, number, "\n")])
        else:
            summaries.append([text_of(item, origin.name, number) for item in value])
    if isinstance(source, list) and is_chat(source):
        source = first_exchange(source)[0]
    return RawRow(number, row, origin, text_of(source, origin.name, number), summaries)


def text_of(value: Any, name: str, number: int, between: str = " ") -> str:
    """A cell as text: a number as it reads, and a list of sentences joined."""
    if type(value) is not str:
        if isinstance(value, dict | bytes):
            raise UserError(f"{name}, line {number}: {str(value)[:40]} is not text. Choose the columns with {FLAGS}.")
        is_sentences = isinstance(value, list)
        value = between.join(text_of(part, name, number) for part in value) if is_sentences else cell_text(value)
    if value == UNCALCULATED:
        raise UserError(
            f"{name}, row {number}: a formula's value is not saved in the file, as a program wrote it.\n"
            "Open the workbook in Excel, WPS or LibreOffice, and save it."
        )
    if len(value) > MAX_TEXT:
        raise too_long(name, number, MAX_TEXT)
    return (re.sub("\r+\n?", "\n", value) if "\r" in value else value).strip()


def prediction_rows(path: str, settings: FileSettings) -> Iterator[Mapping[str, Any]]:
    """The rows of a file of summaries. A line of plain text is a row with only a `prediction`."""
    # They are UTF-8 as predict wrote them, whatever --encoding the references need.
    name, cure = display_name(path), "Save the predictions as UTF-8."
    if suffix_of(path) not in STRUCTURED:
        (line, *_), pieces = first_lines(read_pieces(path, "utf-8", cure))
        if not re.match(r'\{.*"pred\w*": ?"', line):
            return ({PREDICTION: line.rstrip("\r\n")} for line in whole_lines(pieces, name))
        rows = json_rows(pieces, name, PREDICTION)
    else:
        rows = read_rows(path, FileSettings(source_field=PREDICTION, sheet=settings.sheet), PREDICTION, cure)
    return (row for _, row in rows)
