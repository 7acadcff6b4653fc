"""Any data file as records, and any file of predictions as texts."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from unimo_sum.data.cells import cell_text
from unimo_sum.data.columns import LONE_SOURCE, LONE_TARGET, Columns
from unimo_sum.data.fields import FLAGS, MORE_REFERENCES, PREDICTION, named, plain, show_columns
from unimo_sum.data.formats import STRUCTURED, first_line, read_rows
from unimo_sum.data.json_rows import json_rows
from unimo_sum.data.records import Record
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.streams import MAX_TEXT, display_name, read_pieces, suffix_of, too_long, whole_lines
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)


def text_of(value: Any, name: str, number: int) -> str:
    if type(value) is not str:
        if isinstance(value, dict | bytes):
            raise UserError(f"{name}, line {number}: {str(value)[:40]} is not text. Choose the columns with {FLAGS}.")
        is_sentences = isinstance(value, list)
        value = " ".join(text_of(part, name, number) for part in value) if is_sentences else cell_text(value)
    if len(value) > MAX_TEXT:
        raise too_long(name, number, MAX_TEXT)
    return (re.sub("\r+\n?", "\n", value) if "\r" in value else value).strip()


def references_of(row: Mapping[str, Any], columns: list[str], name: str, number: int) -> tuple[str, ...]:
    texts = []
    for column in columns:
        value = row.get(column)
        if isinstance(value, str) and value.startswith("[") and plain(column) == MORE_REFERENCES:
            with suppress(ValueError, RecursionError):  # a list, as a table's cell holds it
                value = json.loads(value)
        texts += [text_of(item, name, number) for item in (value if isinstance(value, list) else [value])]
    return tuple(dict.fromkeys(filter(None, texts)))


def read_records(
    path: str, settings: FileSettings, *, need_source: bool = True, need_target: bool = False
) -> Iterator[Record]:
    """Stream a file's rows. A file that lacks a needed column is refused; a row that does is still given."""
    name = display_name(path)
    columns = Columns(name, settings, need_source, need_target)
    for number, row in columns.find(read_rows(path, settings, LONE_SOURCE if need_source else LONE_TARGET)):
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
