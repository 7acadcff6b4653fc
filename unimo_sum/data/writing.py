"""Predictions as lines of text, or added to the rows that they came from."""

import csv
import datetime
import gzip
import json
import logging
import math
import os
import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from unimo_sum.data.cells import EXCEL_CELL, EXCEL_ROWS, escape_xlsx, guard_formula
from unimo_sum.data.fields import PREDICTION
from unimo_sum.data.readers import DELIMITED, FOREIGN, JSON
from unimo_sum.data.readers.streams import suffix_of
from unimo_sum.data.readers.workbook import SheetRow
from unimo_sum.data.records import Record
from unimo_sum.data.workbook_copy import CannotAddColumns, copy_with_columns
from unimo_sum.errors import UserError
from unimo_sum.runtime.atomic import atomic_path

logger = logging.getLogger(__name__)
Results = Iterable[tuple[Record, Mapping[str, Any]]]
TOO_MANY_ROWS = f"A sheet holds at most {EXCEL_ROWS:,} rows. Write .csv or .jsonl."


def check_writable(path: str, rows: int = 0) -> None:
    """Refuse now what would fail only after all the work."""
    if path == "-":
        return
    file, suffix = Path(path), suffix_of(path)
    if file.is_dir() or path.endswith(("/", os.sep)):
        raise UserError(f"{path} is a folder. Give a file name.")
    if suffix in {*FOREIGN, ".xls", ".xlsm", ".parquet"} or path.lower().endswith(".xlsx.gz"):
        raise UserError(f"{path} cannot be written in that format. Use .txt, .jsonl, .json, .csv, .tsv or .xlsx.")
    if suffix == ".xlsx" and rows >= EXCEL_ROWS:
        raise UserError(TOO_MANY_ROWS)
    if file.exists() and not file.is_file():
        return  # a device or a pipe
    folder = next(parent for parent in file.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise UserError(f"Cannot write {path}: {folder} is not a folder that you may write in. Give another path.")


def merged(row: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    """The row and the added columns. An input column named like an added one is kept, as input_NAME."""
    kept: dict[str, Any] = {}
    for name, value in row.items():
        if name in added:
            while name in added or name in row or name in kept:
                name = f"input_{name}"
        kept[name] = value
    return kept | dict(added)


def finite(value: Any) -> Any:
    """The value with None for NaN and infinity, which JSON and Excel lack."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any) -> str:
    return json.dumps(finite(value), ensure_ascii=False, default=str)


def text_lines(results: Results, suffix: str) -> Iterator[str]:
    if suffix == ".json":
        yield "["
        for place, (record, added) in enumerate(results):
            yield (",\n" if place else "\n") + as_json(merged(record.row, added))
        yield "\n]\n"
    elif suffix in JSON:
        yield from (as_json(merged(record.row, added)) + "\n" for record, added in results)
    else:
        yield from (" ".join(added[PREDICTION].splitlines()) + "\n" for _, added in results)


def table(results: Results, folder: Path | None) -> Iterator[list[Any]]:
    """The header, then the rows. They wait on disk, since the last row may bring a new column."""
    inputs: dict[str, None] = {}
    outputs: dict[str, None] = {PREDICTION: None}
    count = 0
    with tempfile.TemporaryFile(dir=folder) as waiting:
        for record, added in results:
            inputs |= dict.fromkeys(record.row)
            outputs |= dict.fromkeys(added)
            pickle.dump((dict(record.row), dict(added)), waiting)
            count += 1
        yield list(merged(inputs, outputs))
        waiting.seek(0)
        for _ in range(count):
            row, added = pickle.load(waiting)
            cells = [*map(row.get, inputs), *map(added.get, outputs)]
            yield [
                (as_json(cell) if cell else "") if isinstance(cell, list | tuple | dict) else finite(cell)
                for cell in cells
            ]


def write_delimited(file: IO[str], rows: Iterable[list[Any]], delimiter: str) -> None:
    file.write("\ufeff")  # without it, Excel takes UTF-8 for the system's code page
    writer = csv.writer(
        file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC if delimiter == "," else csv.QUOTE_MINIMAL
    )
    writer.writerows([guard_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_workbook(path: Path, rows: Iterable[list[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, cut = Workbook(write_only=True), 0

    def typed(value: Any) -> Any:
        nonlocal cut
        is_date = isinstance(value, datetime.date | datetime.time) and not getattr(value, "tzinfo", None)
        # Excel keeps 15 digits, which would round a long id.
        if value is None or is_date or isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e15):
            return value
        text = escape_xlsx(str(value))
        cut += len(text) > EXCEL_CELL
        cell = WriteOnlyCell(sheet, text[:EXCEL_CELL])
        cell.data_type = "s"  # not a formula, and not an error such as #N/A
        return cell

    for number, row in enumerate(rows, 1):
        if number == 1:
            sheet = book.create_sheet("predictions")
        if number > EXCEL_ROWS:
            raise UserError(TOO_MANY_ROWS)
        sheet.append([typed(value) for value in row])
    book.save(path)
    if cut:
        logger.warning(
            "%d cells were cut to Excel's %d characters. A .csv or .jsonl keeps them whole.", cut, EXCEL_CELL
        )


def add_to_workbook(path: Path, results: list[tuple[Record, Mapping[str, Any]]]) -> None:
    """Write the workbook that the rows came from, with the results beside them."""
    sheets = {record.row.sheet if isinstance(record.row, SheetRow) else None for record, _ in results}
    if len(sheets) > 1 or not (sheet := sheets.pop()):
        raise CannotAddColumns("the rows come from several files")
    names = dict.fromkeys(name for _, added in results for name in added)
    header = dict.fromkeys(sheet.header)
    renamed = {old: new for old, new in zip(header, merged(header, names), strict=False) if old != new}
    rows = {record.number: [finite(added.get(name)) for name in names] for record, added in results}
    copy_with_columns(sheet, path, list(names), rows, renamed)


def write_xlsx(path: Path, results: Results, folder: Path | None) -> None:
    remaining = iter(results)
    head = list(islice(remaining, 1))
    if head and isinstance(head[0][0].row, SheetRow):
        head += remaining
        try:
            return add_to_workbook(path, head)
        except CannotAddColumns as reason:
            logger.warning("The output has the rows alone, without other sheets, formulas or styles: %s.", reason)
    write_workbook(path, table(chain(head, remaining), folder))


def write_predictions(path: str, results: Results) -> None:
    """Write each result as it comes, in the format that the suffix names. The file appears only when whole."""
    check_writable(path)
    if path == "-":
        for line in text_lines(results, ""):
            sys.stdout.write(line)
            sys.stdout.flush()
        return
    suffix = suffix_of(path)
    with atomic_path(Path(path)) as scratch:
        folder = None if scratch.exists() else scratch.parent  # it exists already only if it is a device
        if suffix == ".xlsx":
            write_xlsx(scratch, results, folder)
            return
        opener: Any = gzip.open if path.lower().endswith(".gz") else open
        with opener(scratch, "wt", encoding="utf-8", errors="replace", newline="") as file:
            if suffix in DELIMITED:
                write_delimited(file, table(results, folder), DELIMITED[suffix])
            else:
                file.writelines(text_lines(results, suffix))
