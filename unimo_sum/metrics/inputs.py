"""What `evaluate` is given, as columns of texts: files, tables in memory, lists, Series or `Summary` objects."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from unimo_sum.data.fields import MORE_REFERENCES, PREDICTION
from unimo_sum.data.readers import STRUCTURED
from unimo_sum.data.readers.streams import display_name, suffix_of
from unimo_sum.data.reading import read_predictions, read_records, tables_of, text_of
from unimo_sum.data.records import Record
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError

Texts = str | os.PathLike[str] | Iterable[Any]  # a path, a table, or one value for each row
FINISHED = {"true": True, "1": True, "false": False, "0": False}


def path_of(data: Texts | None) -> str | None:
    return os.path.expanduser(data) if isinstance(data, str | os.PathLike) else None  # noqa: PTH111


def name_of(data: Texts, role: str) -> str:
    return display_name(path) if (path := path_of(data)) else role


def as_table(data: Any, row_of: Callable[[Any], dict[str, Any]]) -> Any:
    """`data` as the readers take it: a list or Series of bare values becomes a list of rows."""
    if isinstance(data, str | os.PathLike | Mapping) or hasattr(data, "itertuples"):
        return data
    values = data.astype(object).where(data.notna(), None) if hasattr(data, "notna") else data
    return [value if isinstance(value, Mapping | os.PathLike) else row_of(value) for value in values]


def read_references(data: Texts, files: FileSettings) -> list[Record]:
    """Each row's references, and its source if the table has one."""
    table = as_table(data, lambda value: {MORE_REFERENCES: [value] if isinstance(value, str) else value})
    return list(read_records(table, files, need_source=False, need_target=True))


def read_sources(data: Texts, files: FileSettings) -> list[str]:
    return [record.source for record in read_records(as_table(data, lambda value: {"content": value}), files)]


def prediction_row(value: Any) -> dict[str, Any]:
    return {PREDICTION: getattr(value, "text", value), "finished": getattr(value, "finished", None)}


def read_system(data: Texts, files: FileSettings) -> tuple[list[str], list[bool] | None]:
    """A system's summaries, and whether each is finished, if every row says so."""
    path, settings = path_of(data), FileSettings(source_field=PREDICTION, sheet=files.sheet)
    if path and not (suffix_of(path) in STRUCTURED and Path(path).is_file()):  # a pipe cannot be read again
        return read_predictions(path, files), None
    texts, flags = read_predictions(path, files) if path else [], []
    for name, rows in tables_of(as_table(data, prediction_row), settings, PREDICTION):
        for number, row in rows:
            flags.append(FINISHED.get(str(row.get("finished")).strip().lower()))
            if path:
                continue
            if PREDICTION not in row:
                raise UserError(f"{name} has no {PREDICTION} column in row {number}. Pass the column of summaries.")
            texts.append(text_of(row[PREDICTION], name, number))
    return texts, None if None in flags else list(map(bool, flags))
