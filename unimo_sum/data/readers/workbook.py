"""Reading Excel workbooks."""

import io
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from unimo_sum.data.cells import unescape_xlsx
from unimo_sum.data.fields import plain
from unimo_sum.data.readers.streams import open_bytes
from unimo_sum.data.readers.tables import HEADER_WITHIN, Cells, filled, find_header, split_header, table_rows
from unimo_sum.data.records import Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sheet as it was when read, to add results to: the file may be edited while a long run goes on."""

    path: str
    title: str
    header_row: int | None
    header: list[str]
    workbook: bytes = field(repr=False)


class SheetRow(dict[str, Any]):
    """A row that knows its sheet."""

    def __init__(self, cells: Mapping[str, Any], sheet: Sheet) -> None:
        super().__init__(cells)
        self.sheet = sheet


def cell_value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return None if cell.data_type == "e" else unescape_xlsx(value)  # #N/A is no article
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # shown as 007
    return value


def sheet_cells(sheet: Any) -> Cells:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, [cell_value(cell) for cell in row]


def choose_sheet(sheets: list[Any], path: str, settings: FileSettings) -> Any:
    if len(sheets) == 1:
        return sheets[0]  # --sheet may be meant for another workbook of the same command
    if settings.sheet:
        found = [sheet for sheet in sheets if plain(sheet.title) == plain(settings.sheet)]
        if not found and settings.sheet.isdecimal():
            found = sheets[int(settings.sheet) - 1 : int(settings.sheet)]
        problem = f"has no sheet {settings.sheet}"
    else:
        merits = []
        for sheet in sheets:
            head = [cells for _, cells in islice(sheet_cells(sheet), HEADER_WITHIN)]
            merits.append((find_header(head, settings)[0], any(map(filled, head)), sheet.sheet_state == "visible"))
        found = [sheet for sheet, merit in zip(sheets, merits, strict=True) if merit == max(merits)]
        problem = "has several sheets that could hold the data"
    if len(found) != 1:
        titles = ", ".join(sheet.title for sheet in found or sheets)
        raise UserError(f"{path} {problem}. Choose one with --sheet: {titles}.")
    return found[0]


def workbook_rows(path: str, settings: FileSettings, lone_column: str) -> Rows:
    from openpyxl import load_workbook

    with open_bytes(path) as file:
        content = file.read()
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{path} is an old .xls workbook, or has a password. Save it as .xlsx with none.")
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
    try:
        book = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        chosen = choose_sheet(book.worksheets, path, settings)
        header_row, header, rows = split_header(sheet_cells(chosen), path, settings, lone_column)
        sheet = Sheet(path, chosen.title, header_row, header, content)
        yield from ((number, SheetRow(row, sheet)) for number, row in table_rows(header, rows, path, delimited=False))
    except UserError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise UserError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx.") from error
