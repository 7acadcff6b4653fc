"""A copy of a workbook with columns added to one sheet.

Only that sheet's XML is edited, and every other part is copied as it is. Loading and saving with openpyxl would drop
the saved value of every formula, and the shapes, slicers and chart details that it does not know.
"""

import copy
import io
import logging
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias
from zipfile import ZipFile

from unimo_sum.data.cells import EXCEL_COLUMNS, escape_xlsx
from unimo_sum.data.readers.workbook import Sheet, empty_rows
from unimo_sum.errors import UserError

if TYPE_CHECKING:
    from lxml.etree import _Element

logger = logging.getLogger(__name__)
Element: TypeAlias = "_Element"
Value = str | float | bool | None
MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
RELATION_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
KEEP_SPACES = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
TEXT_WIDTH, NUMBER_WIDTH = 44, 10  # in Latin characters
NARROW = {"score", "finished"}
MACRO_BOOK = b"application/vnd.ms-excel.sheet.macroEnabled.main+xml"
PLAIN_BOOK = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
MACRO_ENTRY = re.compile(rb"<(?:Relationship|Override) [^>]*vbaProject[^>]*/>")


def parse(xml: bytes) -> Element:
    from lxml import etree

    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))


def related_part(package: ZipFile, part: str, attribute: str, ending: str) -> str:
    """The part that `part` refers to, by the relationship whose `attribute` ends so."""
    folder, name = posixpath.split(part)
    relations = parse(package.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    target = next(item.get("Target") for item in relations if item.get(attribute, "").split("/")[-1] == ending)
    return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")


def sheet_part(package: ZipFile, title: str) -> str:
    book = related_part(package, "", "Type", "officeDocument")
    entry = next(sheet for sheet in parse(package.read(book)).iter(f"{MAIN}sheet") if sheet.get("name") == title)
    return related_part(package, book, "Id", entry.get(RELATION_ID))


def table_columns(package: ZipFile, part: str, root: Element) -> set[str]:
    """The names of the columns of a sheet's Excel tables. Formulas go by them, so they cannot be changed."""
    parts = [related_part(package, part, "Id", table.get(RELATION_ID)) for table in root.iter(f"{MAIN}tablePart")]
    return {column.get("name") for table in parts for column in parse(package.read(table)).iter(f"{MAIN}tableColumn")}


def numbered(parent: Element, tag: str) -> dict[int, Element]:
    """A sheet's rows or a row's cells, by number. One that gives none follows the one before."""
    from openpyxl.utils import coordinate_to_tuple

    found, number = {}, 0
    for child in parent.findall(MAIN + tag):
        place = child.get("r")
        number = number + 1 if not place else int(float(place)) if tag == "row" else coordinate_to_tuple(place)[1]
        found[number] = child
    return found


def put_cells(row: Element, number: int, values: Mapping[int, Value], style: str | None = None) -> None:
    """Set cells of a row, by column. Text is an inline string, which is never taken for a formula."""
    from lxml.etree import SubElement
    from openpyxl.utils import get_column_letter

    cells = numbered(row, "c")
    for column, value in values.items():
        if value is None or value == "":
            continue
        own_style = cells[column].get("s", style) if column in cells else style
        cells[column] = cell = SubElement(row, f"{MAIN}c", {"s": own_style} if own_style else {})
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            SubElement(SubElement(cell, f"{MAIN}is"), f"{MAIN}t", KEEP_SPACES).text = escape_xlsx(value)
        else:
            cell.set("t", "b" if isinstance(value, bool) else "n")
            SubElement(cell, f"{MAIN}v").text = str(int(value) if isinstance(value, bool) else value)
    for column, cell in cells.items():
        cell.set("r", f"{get_column_letter(column)}{number}")
    row[:] = [cells[column] for column in sorted(cells)]
    row.attrib.pop("spans", None)  # a hint of the columns in use


def set_widths(root: Element, widths: Mapping[int, int]) -> None:
    """Give a run of columns their widths, cutting them out of the ranges that the sheet has for them."""
    if (columns := root.find(f"{MAIN}cols")) is None:
        root.find(f"{MAIN}sheetData").addprevious(columns := root.makeelement(f"{MAIN}cols"))
    ranges = [
        root.makeelement(f"{MAIN}col", min=str(column), max=str(column), width=str(width), customWidth="1")
        for column, width in widths.items()
    ]
    for old in columns.findall(f"{MAIN}col"):
        start, end = int(old.get("min")), int(old.get("max"))
        for first, last in ((start, min(end, min(widths) - 1)), (max(start, max(widths) + 1), end)):
            if first <= last:
                ranges.append(copy.copy(old))
                ranges[-1].attrib.update({"min": str(first), "max": str(last)})
    columns[:] = sorted(ranges, key=lambda column: int(column.get("min")))


def last_used_column(root: Element, rows: Mapping[int, Element]) -> int:
    """Of those with a value, a formula or a merged cell. Empty cells may be styled far to the right."""
    from openpyxl.utils import range_boundaries

    merged = [range_boundaries(cells.get("ref"))[2] for cells in root.iter(f"{MAIN}mergeCell")]
    filled = [column for row in rows.values() for column, cell in numbered(row, "c").items() if len(cell)]
    return max([*merged, *filled])


def copy_with_columns(
    sheet: Sheet, path: Path, names: Sequence[str], values: Mapping[int, Sequence[Value]], renamed: Mapping[str, str]
) -> None:
    """Write the workbook with `names` after the sheet's last column, and under them each row number's `values`."""
    from lxml.etree import tostring
    from openpyxl.utils import get_column_letter

    package = ZipFile(io.BytesIO(sheet.workbook))
    part = sheet_part(package, sheet.title)
    empty = empty_rows(xml := package.read(part))
    root = parse(xml[: empty.start] + xml[empty.stop :])
    rows = numbered(root.find(f"{MAIN}sheetData"), "row")
    first = last_used_column(root, rows) + 1
    if (last := first + len(names) - 1) > EXCEL_COLUMNS:
        raise UserError(f"A sheet holds at most {EXCEL_COLUMNS:,} columns, and this needs {last:,}. Write .csv.")

    if sheet.header_row is None:
        logger.info(
            "The sheet has no header. From column %s on, it gets: %s", get_column_letter(first), ", ".join(names)
        )
    else:
        header, fixed = rows[sheet.header_row], table_columns(package, part, root)
        new_names = {at: renamed[name] for at, name in enumerate(sheet.header, 1) if name in renamed.keys() - fixed}
        new_names |= {at: f"new_{name}" if name in fixed else name for at, name in enumerate(names, first)}
        put_cells(header, sheet.header_row, new_names, style=[cell.get("s") for cell in header if len(cell)][-1])
    for number, cells in values.items():
        put_cells(rows[number], number, dict(enumerate(cells, first)))
    set_widths(root, {at: NUMBER_WIDTH if name in NARROW else TEXT_WIDTH for at, name in enumerate(names, first)})
    for dimension in root.findall(f"{MAIN}dimension"):
        dimension.set("ref", f"A1:{get_column_letter(last)}{max(rows)}")

    edited = tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
    at = empty_rows(edited).stop
    write_package(package, path, {part: b"".join([edited[:at], memoryview(xml)[empty], edited[at:]])})


def write_package(package: ZipFile, path: Path, edited: Mapping[str, bytes]) -> None:
    """Write every part, but for macros, which an .xlsx cannot hold."""
    has_macros = MACRO_BOOK in package.read("[Content_Types].xml")
    if has_macros:
        logger.warning("The output has no macros, as an .xlsx cannot hold them.")
    with ZipFile(path, "w") as output:
        for entry in package.infolist():
            content = edited.get(entry.filename) or package.read(entry)
            if has_macros and entry.filename.endswith((".rels", "[Content_Types].xml")):
                content = MACRO_ENTRY.sub(b"", content.replace(MACRO_BOOK, PLAIN_BOOK))
            if "vbaProject" not in entry.filename:
                output.writestr(copy.copy(entry), content)
