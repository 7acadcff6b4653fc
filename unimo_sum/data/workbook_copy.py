"""A copy of a workbook with columns added to one sheet.

Only that sheet's XML is edited, and every other part is copied as it is. Loading and saving with openpyxl would drop
the saved value of every formula, and the shapes, slicers and chart details that it does not know.
"""

import copy
import io
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias
from zipfile import ZipFile

from unimo_sum.data.cells import EXCEL_CELL, EXCEL_COLUMNS, escape_xlsx
from unimo_sum.data.readers.workbook import Sheet

if TYPE_CHECKING:
    from lxml.etree import _Element

Element: TypeAlias = "_Element"
Value = str | float | bool | None
MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
RELATION_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
KEEP_SPACES = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
TEXT_WIDTH, NUMBER_WIDTH = 44, 10  # in Latin characters


class CannotAddColumns(Exception):
    """Says why the workbook would not be whole with more columns."""


def parse(package: ZipFile, part: str) -> Element:
    from lxml import etree

    return etree.fromstring(package.read(part), etree.XMLParser(resolve_entities=False, huge_tree=True))


def related_part(package: ZipFile, part: str, attribute: str, ending: str) -> str:
    """The part that `part` refers to, by the relationship whose `attribute` ends so."""
    folder, name = posixpath.split(part)
    relations = parse(package, posixpath.join(folder, "_rels", f"{name}.rels"))
    target = next(item.get("Target") for item in relations if item.get(attribute, "").split("/")[-1] == ending)
    return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")


def sheet_part(package: ZipFile, title: str) -> str:
    book = related_part(package, "", "Type", "officeDocument")
    entry = next(sheet for sheet in parse(package, book).iter(f"{MAIN}sheet") if sheet.get("name") == title)
    return related_part(package, book, "Id", entry.get(RELATION_ID))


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
            SubElement(SubElement(cell, f"{MAIN}is"), f"{MAIN}t", KEEP_SPACES).text = escape_xlsx(value[:EXCEL_CELL])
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
    if b"macroEnabled" in package.read("[Content_Types].xml"):
        raise CannotAddColumns(f"an .xlsx cannot hold macros. Save {sheet.path} as .xlsx first")
    if sheet.header_row is None:
        raise CannotAddColumns(f"{sheet.path} has no header row to name the new columns in. Add one")
    root = parse(package, part := sheet_part(package, sheet.title))
    if renamed and root.find(f"{MAIN}tableParts/{MAIN}tablePart") is not None:  # its formulas go by the names
        raise CannotAddColumns(f"a table in {sheet.path} already has a column {', '.join(renamed)}. Rename it")
    rows = numbered(data := root.find(f"{MAIN}sheetData"), "row")
    first = last_used_column(root, rows) + 1
    if (last := first + len(names) - 1) > EXCEL_COLUMNS:
        raise CannotAddColumns(f"{sheet.path} has no columns to spare")

    header = rows[sheet.header_row]
    style = [cell.get("s") for cell in header if len(cell)][-1]
    new_names = {column: renamed[name] for column, name in enumerate(sheet.header, 1) if name in renamed}
    put_cells(header, sheet.header_row, new_names | dict(enumerate(names, first)), style)
    for number, cells in values.items():
        put_cells(rows.setdefault(number, root.makeelement(f"{MAIN}row")), number, dict(enumerate(cells, first)))
    for number, row in rows.items():
        row.set("r", str(number))
    data[:] = [rows[number] for number in sorted(rows)]
    sample = next(iter(values.values()))
    set_widths(
        root, {at: NUMBER_WIDTH if isinstance(v, float | bool) else TEXT_WIDTH for at, v in enumerate(sample, first)}
    )
    for dimension in root.findall(f"{MAIN}dimension"):
        dimension.set("ref", f"A1:{get_column_letter(last)}{max(rows)}")

    edited = tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
    with ZipFile(path, "w") as output:
        for entry in package.infolist():
            output.writestr(copy.copy(entry), edited if entry.filename == part else package.read(entry))
