"""Excel workbooks."""

import io
import logging
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from zipfile import ZipFile

from unimo_sum.data.cells import EXCEL_ROWS, UNCALCULATED, Formatted, cell_text, unescape_xlsx
from unimo_sum.data.fields import LONE_SOURCE, plain
from unimo_sum.data.readers.streams import MAX_ROW, open_bytes
from unimo_sum.data.readers.tables import HEADER_WITHIN, Cells, filled, find_header, split_header, table_rows
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

logger = logging.getLogger(__name__)
MAX_UNPACKED = 500_000_000  # bytes of XML
SHORTEST_ARTICLE = 50  # characters, in a sheet whose header does not say that it holds articles
HUGE_CELL = re.compile(rb"<[^<]{%d}" % MAX_ROW)
# Libraries write a formula with no value, or with 0 and a request to calculate. Empty text has the type "str",
# and a table's row of totals is no article.
FORMULA_WITHOUT = rb'<c r="(\w+)"(?: s="\d+")?(?: t="n")?><f(?!>SUBTOTAL)[^<]*(?:</f>)?(?:<v ?/>|<v>%b</v>)?</c>'
AS_ERROR = rb'<c r="\1" t="e"><v>%b</v></c>' % UNCALCULATED.encode()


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


def empty_rows(xml: bytes) -> slice:
    """Where a sheet's XML has the rows after its last value.

    Formatting whole columns may store a million of them, which would take an XML parser a minute and gigabytes.
    """
    end = xml.rfind(b"</", 0, max(xml.rfind(b"sheetData>"), 0))
    last_value = max(xml.rfind(closing, 0, max(end, 0)) for closing in (b"v>", b"is>", b"f>"))
    return slice(xml.find(b"row>", last_value) + len(b"row>"), end) if last_value > 0 else slice(0, 0)


def for_openpyxl(content: bytes, path: str) -> io.BytesIO:
    """The workbook's XML, if it is within the limits: less its empty rows, and with an error for each missing value."""
    package, slim = ZipFile(io.BytesIO(content)), io.BytesIO()
    media = ("xl/media/", "xl/embeddings/")
    parts = [part for part in package.infolist() if not part.filename.startswith(media)]
    if sum(part.file_size for part in parts) > MAX_UNPACKED:
        raise UserError(
            f"{path} unpacks to over the limit of {MAX_UNPACKED // 10**6} MB. Split it, or save it as .csv."
        )
    if b"purl.oclc.org/ooxml" in package.read("_rels/.rels"):
        raise UserError(f'{path} is a "Strict Open XML Spreadsheet". Save it as an "Excel Workbook (.xlsx)".')
    awaits = any(b'fullCalcOnLoad="1"' in package.read(part) for part in parts if part.filename.endswith("book.xml"))
    without_value = re.compile(FORMULA_WITHOUT % (b"0?" if awaits else b""))
    with ZipFile(slim, "w") as output:
        for part in parts:
            xml = package.read(part)
            if "sheets/" in part.filename and part.filename.endswith(".xml"):
                empty = empty_rows(xml)
                xml = without_value.sub(AS_ERROR, xml[: empty.start] + xml[empty.stop :])
            if part.filename.endswith(".xml") and HUGE_CELL.search(xml):
                raise UserError(f"{path} has a cell that is over the limit of {MAX_ROW // 10**6} MB. Remove it.")
            output.writestr(part.filename, xml)
    return slim


def cell_value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":  # #N/A is no article
        return value if value == UNCALCULATED else None
    if isinstance(value, str):
        return unescape_xlsx(value)
    if value is None or isinstance(value, bool) or cell.number_format == "General":
        return value
    shown = Formatted(value, cell.number_format)
    return str(shown) if re.fullmatch("00+", cell.number_format) else shown  # an id such as 007 is text


def sheet_cells(sheet: Any) -> Cells:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
    for number, row in enumerate(islice(sheet.iter_rows(), EXCEL_ROWS), 1):
        yield number, [cell_value(cell) for cell in row]


def merit(sheet: Any, settings: FileSettings, lone_column: str) -> tuple[int, bool]:
    """How likely a sheet is to be wanted. All that hold articles are equal, whatever else they hold."""
    head = [cells for _, cells in islice(sheet_cells(sheet), HEADER_WITHIN)]
    score, place = find_header(head, settings)
    long = Counter(at for cells in head for at, cell in enumerate(cells) if len(cell_text(cell)) >= SHORTEST_ARTICLE)
    names_articles = score >= 2 and any(map(filled, head[place + 1 :]))
    has_articles = names_articles or (lone_column == LONE_SOURCE and max(long.values(), default=0) > 1)
    return 3 if has_articles else 2 if score else any(map(filled, head)), sheet.sheet_state == "visible"


def choose_sheet(sheets: list[Any], path: str, settings: FileSettings, lone_column: str) -> Any:
    if len(sheets) == 1:
        return sheets[0]  # --sheet may be meant for another workbook of the same command
    if settings.sheet:
        found = [sheet for sheet in sheets if plain(sheet.title) == plain(settings.sheet)]
        if not found and settings.sheet.isdecimal():
            found = sheets[int(settings.sheet) - 1 : int(settings.sheet)]
        problem = f"has no sheet {settings.sheet}"
    else:
        merits = [merit(sheet, settings, lone_column) for sheet in sheets]
        found = [sheet for sheet, own in zip(sheets, merits, strict=True) if own == max(merits)]
        problem = "has several sheets that could hold the data"
        others = [sheet.title for sheet, (rank, _) in zip(sheets, merits, strict=True) if rank and sheet not in found]
        if others and len(found) == 1:
            logger.warning(
                "%s: only sheet %s is read. --sheet chooses another: %s.", path, found[0].title, ", ".join(others)
            )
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
        book = load_workbook(for_openpyxl(content, path), read_only=True, data_only=True, keep_links=False)
        chosen = choose_sheet(book.worksheets, path, settings, lone_column)
        header_row, header, rows = split_header(sheet_cells(chosen), settings, lone_column)
        sheet = Sheet(path, chosen.title, header_row, header, content)
        yield from ((number, SheetRow(row, sheet)) for number, row in table_rows(header, rows, path, delimited=False))
    except UserError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        reason = str(error) or type(error).__name__
        raise UserError(f"{path} is not a readable workbook ({reason}). Save it again as .xlsx.") from error
