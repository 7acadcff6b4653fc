"""Predictions as lines of text, or added to the rows that they came from."""

import csv
import datetime
import errno
import gzip
import json
import math
import os
import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from unimo_sum.data.cells import EXCEL_CELL, EXCEL_COLUMNS, EXCEL_ROWS, Formatted, escape_xlsx, guard_formula, harmless
from unimo_sum.data.fields import PREDICTION
from unimo_sum.data.readers import DELIMITED, FOREIGN, JSON
from unimo_sum.data.readers.streams import suffix_of
from unimo_sum.data.readers.tables import filled
from unimo_sum.data.readers.workbook import Sheet, SheetRow
from unimo_sum.data.records import Record
from unimo_sum.data.workbook_copy import copy_with_columns
from unimo_sum.errors import UserError
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.text.visible import UNSEEN, visible

Results = Iterable[tuple[Record, Mapping[str, Any]]]
UNWRITABLE = {*FOREIGN, ".docx", ".pdf", ".xls", ".xlsm", ".parquet"}


def check_writable(path: str) -> None:
    """Refuse now what would fail only after all the work."""
    if path == "-":
        return
    file = Path(path)
    if file.is_dir() or path.endswith(("/", os.sep)):
        raise UserError(f"{path} is a folder. Give a file name.")
    if suffix_of(path) in UNWRITABLE or path.lower().endswith(".xlsx.gz"):
        raise UserError(f"{path} cannot be written in that format. Use .txt, .jsonl, .json, .csv, .tsv or .xlsx.")
    if file.exists() and not file.is_file():
        return  # a device or a pipe
    folder = next(parent for parent in file.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise UserError(f"Cannot write {path}: {folder} is not a folder that you may write in. Give another path.")


def fitting_a_sheet(records: Iterable[Record], added_columns: int) -> Iterator[Record]:
    """The same records, unless Excel could not hold them with so many columns more."""
    columns: set[str] = set()
    for number, record in enumerate(records, 2):  # the header takes a row
        columns.update(record.row)
        copied = [] if isinstance(record.row, SheetRow) else list(map(table_cell, record.row.values()))
        check_fits(number, len(columns) + added_columns, copied)
        yield record


def check_fits(row: int, columns: int, cells: Iterable[Any]) -> None:
    longest = max((len(escape_xlsx(cell).encode("utf-16-le")) // 2 for cell in cells if type(cell) is str), default=0)
    for size, limit, what in (
        (row, EXCEL_ROWS, "rows"),
        (columns, EXCEL_COLUMNS, "columns"),
        (longest, EXCEL_CELL, "characters in a cell"),
    ):
        if size > limit:
            raise UserError(
                f"A sheet holds at most {limit:,} {what}, and row {row - 1:,} needs {size:,}. Write .csv or .jsonl."
            )


def merged(row: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    """The row and the added columns. An input column named like an added one is kept, as input_NAME."""
    kept: dict[str, Any] = {}
    for name, value in row.items():
        if name in added:
            while name in added or name in row or name in kept:
                name = f"input_{name}"
        kept[name] = value
    return kept | dict(added)


def storable(value: Any) -> Any:
    """The value less a workbook's formats, and with None for NaN and infinity, which JSON and Excel lack."""
    if isinstance(value, dict):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, Formatted):
        return value.value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any) -> str:
    text = json.dumps(storable(value), ensure_ascii=False, default=str)
    return UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def table_cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return as_json(value) if value else ""
    return storable(value)


def text_lines(results: Results, suffix: str) -> Iterator[str]:
    if suffix == ".json":
        yield "["
        for place, (record, added) in enumerate(results):
            yield (",\n" if place else "\n") + as_json(merged(record.row, added))
        yield "\n]\n"
    elif suffix in JSON:
        yield from (as_json(merged(record.row, added)) + "\n" for record, added in results)
    else:
        yield from (visible(" ".join(added[PREDICTION].splitlines())) + "\n" for _, added in results)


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
        waiting.seek(0)
        yield list(merged(inputs, outputs))
        for _ in range(count):
            row, added = pickle.load(waiting)
            yield list(map(table_cell, [*map(row.get, inputs), *map(added.get, outputs)]))


def write_delimited(file: IO[str], rows: Iterable[list[Any]], delimiter: str) -> None:
    file.write("\ufeff")  # without it, Excel takes UTF-8 for the system's code page
    quoting: Any = csv.QUOTE_NONNUMERIC if delimiter == "," else csv.QUOTE_MINIMAL
    safe = ([guard_formula(harmless(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(safe)


def write_workbook(path: Path, rows: Iterator[list[Any]]) -> None:
    from lxml.etree import SerialisationError
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def typed(value: Any) -> Any:
        is_date = isinstance(value, datetime.date | datetime.time) and not getattr(value, "tzinfo", None)
        # Excel keeps 15 digits, which would round a long id.
        if value is None or is_date or isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e15):
            return value
        cell = WriteOnlyCell(sheet, escape_xlsx(str(value)))
        cell.data_type = "s"  # not a formula, and not an error such as #N/A
        return cell

    header, book = next(rows), Workbook(write_only=True)  # the header comes when all rows are done
    sheet = book.create_sheet("predictions")
    try:
        try:
            for number, row in enumerate(chain([header], rows), 1):
                check_fits(number, len(row), row)
                sheet.append([typed(value) for value in row])
        finally:
            sheet.close()
    except (SerialisationError, StopIteration) as error:  # openpyxl keeps a sheet in TMPDIR until it is saved
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), tempfile.gettempdir()) from error
    book.save(path)


def add_to_workbook(path: Path, sheet: Sheet, results: list[tuple[Record, Mapping[str, Any]]]) -> None:
    """Write the workbook that the rows came from, with the results beside those that are not empty."""
    names = dict.fromkeys(name for _, added in results for name in added)
    header = dict.fromkeys(sheet.header)
    renamed = {old: new for old, new in zip(header, merged(header, names), strict=False) if old != new}
    rows = {}
    for record, added in results:
        if filled(list(record.row.values())):
            rows[record.number] = [storable(added.get(name)) for name in names]
            check_fits(record.number, len(names), rows[record.number])
    copy_with_columns(sheet, path, list(names), rows, renamed)


def write_xlsx(path: Path, results: Results, folder: Path | None) -> None:
    remaining = iter(results)
    head = list(islice(remaining, 1))
    if head and isinstance(first := head[0][0].row, SheetRow):
        head += remaining
        if all(getattr(record.row, "sheet", None) is first.sheet for record, _ in head):
            return add_to_workbook(path, first.sheet, head)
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
        with opener(scratch, "wt", encoding="utf-8", newline="") as file:
            if suffix in DELIMITED:
                write_delimited(file, table(results, folder), DELIMITED[suffix])
            else:
                file.writelines(text_lines(results, suffix))
