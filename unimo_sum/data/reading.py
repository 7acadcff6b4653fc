"""Any data as records, and any file of predictions as texts."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from unimo_sum.data.cells import cell_text
from unimo_sum.data.chats import first_exchange, is_chat
from unimo_sum.data.columns import Columns
from unimo_sum.data.fields import (
    FLAGS,
    LONE_SOURCE,
    LONE_TARGET,
    MORE_REFERENCES,
    PREDICTION,
    plain,
)
from unimo_sum.data.readers import STRUCTURED, first_line, pair_files, parallel_file, read_rows
from unimo_sum.data.readers.json_rows import json_rows
from unimo_sum.data.readers.memory import ACCEPTED, frame_rows, memory_rows
from unimo_sum.data.readers.plain import parallel_rows
from unimo_sum.data.readers.streams import MAX_TEXT, display_name, read_pieces, suffix_of, too_long, whole_lines
from unimo_sum.data.records import Origin, Record, Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.tags import drop_tags
from unimo_sum.errors import UserError
from unimo_sum.text.cleaning import clean, clean_summary, is_segmented

logger = logging.getLogger(__name__)
# A path, several paths, or rows: dicts, a DataFrame or a datasets.Dataset.
Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Iterable[Mapping[str, Any]]


def read_records(
    data: Data,
    settings: FileSettings,
    *,
    need_source: bool = True,
    need_target: bool = False,
    cleaned: bool = True,
    tasks: Sequence[str] = (),
) -> Iterator[Record]:
    """The rows of `data`, streamed. A file that lacks a needed column is refused; a row that does is still given.

    Without `cleaned`, the texts are those that runs stored before there was cleaning trained on, so that they resume.
    With `tasks`, which name summary columns, a row gives a record for each.
    """
    cleaned = cleaned and settings.clean
    settings = replace(settings, target_field=",".join(tasks)) if tasks else settings
    # Only training looks for a parallel file that was not named: beside a file to predict, it may be an old output.
    lone_column, find_parallel = LONE_SOURCE if need_source else LONE_TARGET, need_source and need_target
    for name, rows in tables_of(data, settings, lone_column, find_parallel):
        columns = Columns(name, settings, need_source, need_target)
        for number, row in columns.find(rows):
            if not columns.known.issuperset(row):
                columns.notice(row)
            for task, origin in by_task(columns.origin, tasks):
                raw_source, references = texts_of(row, origin, number, join_sentences=cleaned)
                source = clean(raw_source).strip() if cleaned else raw_source
                if cleaned:
                    # A title may be too short to show that it is segmented, but its source does.
                    in_words = source != raw_source and is_segmented([raw_source])
                    references = [clean_summary(text, in_words).strip() for text in references]
                if settings.drop_tags:
                    references = [drop_tags(text, settings.drop_tags) for text in references]
                distinct = tuple(dict.fromkeys(filter(None, references)))
                yield Record(source, distinct, row, number, origin, raw_source, task)
        if settings.target_field and not columns.origin.targets:
            logger.warning("%s has no column %s, so it has no references.", name, settings.target_field)


def by_task(origin: Origin, tasks: Sequence[str]) -> list[tuple[str, Origin]]:
    own = [(task, replace(origin, targets=(column,))) for task, column in zip(tasks, origin.targets, strict=False)]
    return own or [("", origin)]


def tables_of(
    data: Data, settings: FileSettings, lone_column: str, find_parallel: bool = False
) -> Iterator[tuple[str, Rows]]:
    """Each file of `data`, or its rows in memory, with a name for messages."""
    if isinstance(data, Mapping):
        raise TypeError(f'A {type(data).__name__} is not rows; of several splits, take one: data["train"]. {ACCEPTED}')
    items: Any = [data] if isinstance(data, str | os.PathLike) else data
    if not (isinstance(items, list | tuple) and items and all(isinstance(item, str | os.PathLike) for item in items)):
        yield f"The {type(data).__name__}", memory_rows(frame_rows(items) if hasattr(items, "itertuples") else items)
        return
    for path, targets in pair_files(list(map(os.path.expanduser, items)), settings):
        if targets is None and find_parallel:
            targets = parallel_file(path, settings)
        if targets:
            yield path, parallel_rows(path, targets, settings.encoding)
        else:
            yield display_name(path), read_rows(path, settings, lone_column)


def texts_of(row: Mapping[str, Any], origin: Origin, number: int, join_sentences: bool) -> tuple[str, list[str]]:
    """A row's source and its summaries, as they are written in it."""
    source = None if origin.source is None else row.get(origin.source)
    summaries = []
    for column in origin.targets:
        value = row.get(column)
        if isinstance(value, str) and value.startswith("[") and plain(column) == MORE_REFERENCES:
            with suppress(ValueError, RecursionError):  # a list, as a table's cell holds it
                value = json.loads(value)
        if not isinstance(value, list):
            summaries.append(text_of(value, origin.name, number))
        elif is_chat(value):
            summaries.append(text_of(first_exchange(value)[1], origin.name, number))
        elif join_sentences and isinstance(source, list) and plain(column) != MORE_REFERENCES:
            summaries.append(text_of(value, origin.name, number, "\n"))
        else:
            summaries += [text_of(item, origin.name, number) for item in value]
    if isinstance(source, list) and is_chat(source):
        source = first_exchange(source)[0]
    return text_of(source, origin.name, number), summaries


def text_of(value: Any, name: str, number: int, between: str = " ") -> str:
    """A cell as text: a number as it reads, and a list of sentences joined."""
    if type(value) is not str:
        if isinstance(value, dict | bytes):
            raise UserError(f"{name}, line {number}: {str(value)[:40]} is not text. Choose the columns with {FLAGS}.")
        is_sentences = isinstance(value, list)
        value = between.join(text_of(part, name, number) for part in value) if is_sentences else cell_text(value)
    if len(value) > MAX_TEXT:
        raise too_long(name, number, MAX_TEXT)
    return (re.sub("\r+\n?", "\n", value) if "\r" in value else value).strip()


def prediction_rows(path: str, settings: FileSettings) -> Iterator[Mapping[str, Any]]:
    """The rows of a file of summaries. A line of plain text is a row with only a `prediction`."""
    # They are UTF-8 as predict wrote them, whatever --encoding the references need.
    name, cure = display_name(path), "Save the predictions as UTF-8."
    if suffix_of(path) not in STRUCTURED:
        line, pieces = first_line(read_pieces(path, "utf-8", cure))
        if not re.match(r'\{.*"pred\w*": ?"', line):
            return ({PREDICTION: line.rstrip("\r\n")} for _, line in whole_lines(pieces, name))
        rows = json_rows(pieces, name, PREDICTION)
    else:
        rows = read_rows(path, FileSettings(source_field=PREDICTION, sheet=settings.sheet), PREDICTION, cure)
    return (row for _, row in rows)
