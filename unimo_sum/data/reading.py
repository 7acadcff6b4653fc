"""Any data as records, and any file of predictions as texts."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from unimo_sum.data.cells import cell_text
from unimo_sum.data.columns import LONE_SOURCE, LONE_TARGET, Columns
from unimo_sum.data.fields import FLAGS, MORE_REFERENCES, PREDICTION, named, plain, show_columns
from unimo_sum.data.formats import STRUCTURED, first_line, read_rows
from unimo_sum.data.in_memory import ACCEPTED, frame_rows, memory_rows
from unimo_sum.data.json_rows import json_rows
from unimo_sum.data.records import Record, Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.streams import MAX_TEXT, display_name, read_pieces, suffix_of, too_long, whole_lines
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
# A path, several paths, or rows: dicts, a DataFrame or a datasets.Dataset.
Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Iterable[Mapping[str, Any]]


def text_of(value: Any, name: str, number: int) -> str:
    """A cell as text: a number as it reads, and a list of sentences joined."""
    if type(value) is not str:
        if isinstance(value, dict | bytes):
            raise UserError(f"{name}, line {number}: {str(value)[:40]} is not text. Choose the columns with {FLAGS}.")
        is_sentences = isinstance(value, list)
        value = " ".join(text_of(part, name, number) for part in value) if is_sentences else cell_text(value)
    if len(value) > MAX_TEXT:
        raise too_long(name, number, MAX_TEXT)
    return (re.sub("\r+\n?", "\n", value) if "\r" in value else value).strip()


def references_of(row: Mapping[str, Any], columns: list[str], name: str, number: int) -> tuple[str, ...]:
    """The distinct summaries in a row's `columns`, none of them blank."""
    texts = []
    for column in columns:
        value = row.get(column)
        if isinstance(value, str) and value.startswith("[") and plain(column) == MORE_REFERENCES:
            with suppress(ValueError, RecursionError):  # a list, as a table's cell holds it
                value = json.loads(value)
        texts += [text_of(item, name, number) for item in (value if isinstance(value, list) else [value])]
    return tuple(dict.fromkeys(filter(None, texts)))


def tables_of(data: Data, settings: FileSettings, lone_column: str) -> Iterator[tuple[str, Rows]]:
    """Each file of `data`, or its rows in memory, with a name for messages."""
    if isinstance(data, str | os.PathLike):
        path = os.fspath(data)
        yield display_name(path), read_rows(path, settings, lone_column)
    elif isinstance(data, list | tuple) and data and all(isinstance(path, str | os.PathLike) for path in data):
        for path in data:
            yield from tables_of(path, settings, lone_column)
    elif isinstance(data, Mapping):
        raise TypeError(f'A {type(data).__name__} is not rows; of several splits, take one: data["train"]. {ACCEPTED}')
    else:
        yield f"The {type(data).__name__}", memory_rows(frame_rows(data) if hasattr(data, "itertuples") else data)


def read_records(
    data: Data, settings: FileSettings, *, need_source: bool = True, need_target: bool = False
) -> Iterator[Record]:
    """The rows of `data`, streamed. A file that lacks a needed column is refused; a row that does is still given."""
    for name, rows in tables_of(data, settings, LONE_SOURCE if need_source else LONE_TARGET):
        yield from table_records(rows, Columns(name, settings, need_source, need_target))


def table_records(rows: Rows, columns: Columns) -> Iterator[Record]:
    name, settings = columns.name, columns.settings
    for number, row in columns.find(rows):
        if not columns.known.issuperset(row):
            columns.notice(row)
        source = "" if columns.source is None else text_of(row.get(columns.source), name, number)
        targets = columns.targets
        if len(targets) == 1 and type(title := row.get(targets[0])) is str and not title.startswith("["):
            title = text_of(title, name, number)  # the usual row, spared the work that lists need
            yield Record(source, (title,) if title else (), row, number)
        else:
            yield Record(source, references_of(row, targets, name, number), row, number)
    if settings.target_field and not columns.targets:
        logger.warning("%s has no column %s, so it has no references.", name, settings.target_field)


def read_predictions(path: str, settings: FileSettings) -> list[str]:
    """Every line, or the `prediction` column, exactly as written."""
    # They are UTF-8 as predict wrote them, whatever --encoding the references need.
    name, cure = display_name(path), "Save the predictions as UTF-8."
    if suffix_of(path) not in STRUCTURED:
        line, pieces = first_line(read_pieces(path, "utf-8", cure))
        if not re.match(rf'\{{.*"{PREDICTION}": ?"', line):
            return [line.rstrip("\r\n") for _, line in whole_lines(pieces, name)]
        rows = json_rows(pieces, name, PREDICTION)
    else:
        rows = read_rows(path, FileSettings(source_field=PREDICTION, sheet=settings.sheet), PREDICTION, cure)
    predictions = []
    for number, row in rows:
        if not (found := named(list(row), PREDICTION)):
            raise UserError(
                f"{name}, line {number}: there is no {PREDICTION} column. Name one so, or give a .txt file "
                f"of one summary a line.\nIt has {show_columns(row)}"
            )
        value = row[found[0]]
        predictions.append(value if isinstance(value, str) else text_of(value, name, number))
    return predictions
