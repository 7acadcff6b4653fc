"""Rows that a program already holds: dicts, a pandas DataFrame or a `datasets.Dataset`."""

from collections.abc import Iterable, Mapping
from typing import Any

from unimo_sum.data.fields import column_names
from unimo_sum.data.readers.json_rows import mended
from unimo_sum.data.records import Rows

ACCEPTED = "Pass a path, a list of paths, a list of dicts, a DataFrame or a datasets.Dataset."


def python_value(value: Any) -> Any:
    """A NumPy array or scalar as a list or a number, as a file would have given it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return mended(list(value) if isinstance(value, tuple) else value)


def frame_rows(frame: Any) -> Iterable[dict[str, Any]]:
    """A DataFrame's rows as dicts, with None for each of pandas' kinds of missing value."""
    columns = column_names(map(str, frame.columns))
    cells = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return (dict(zip(columns, row, strict=True)) for row in cells)


def memory_rows(rows: Iterable[Any]) -> Rows:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise TypeError(f"Row {number} is a {type(row).__name__}, not a dict. {ACCEPTED}")
        yield number, {str(column): python_value(value) for column, value in row.items()}
