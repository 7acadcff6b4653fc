"""Rows of cells as named columns: finding the header, or doing without one."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings
from unimo_sum.text.files.cells import cell_text, unguard_formula
from unimo_sum.text.files.fields import PREDICTION, column_names, header_score, is_numbered
from unimo_sum.text.files.records import Rows

logger = logging.getLogger(__name__)
Cells = Iterator[tuple[int, Sequence[Any]]]
HEADER_WITHIN = 30  # rows
LONGEST_NAME = 20  # characters of a cell that is more likely a column's name than an article


def filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def find_header(head: Sequence[Sequence[Any]], settings: FileSettings) -> tuple[int, int]:
    """The score of the likeliest header among a table's first rows, or 0, and its place."""
    best, widest = (0, 0), 0
    for place, cells in enumerate(head):
        score = header_score([cell_text(cell) for cell in cells], settings)
        # Under a row as full as itself, a row with one known word in it is data.
        if score > best[0] and (score == 3 or widest < max(filled(cells), 2)):
            best = score, place
        widest = max(widest, filled(cells))
    return best


def headless_start(head: Sequence[tuple[int, Sequence[Any]]], name: str, settings: FileSettings) -> int:
    """Where data starts in a table with no known header: past any lone title line."""
    widths = [filled(cells) for _, cells in head]
    start = next((place for place, width in enumerate(widths) if width > 1), 0)
    number, cells = head[start]
    numbered = is_numbered(settings.source_field) or is_numbered(settings.target_field)
    if numbered and any(widths[:start]):
        logger.warning("%s: the lines above line %d are taken for a heading and left out.", name, number)
    if numbered and all(len(cell_text(cell)) <= LONGEST_NAME for cell in cells):
        logger.warning("%s: line %d is read as data. If it is a header, give the fields by name.", name, number)
    return start


def table_rows(rows: Cells, name: str, settings: FileSettings, *, delimited: bool) -> Rows:
    head = list(islice(rows, HEADER_WITHIN))
    if not head:
        return
    score, place = find_header([cells for _, cells in head], settings)
    start = place + 1 if score else headless_start(head, name, settings)
    header = [cell_text(cell) for cell in head[place][1]] if score else [""] * len(head[start][1])
    is_output = PREDICTION in header
    guarded = is_output and delimited
    columns = column_names(map(unguard_formula, header) if guarded else header)
    # Elsewhere a row of empty cells is a spreadsheet's spacing; here it is an empty prediction or source.
    keep_empty = is_output or len(columns) == 1
    for number, cells in chain(head[start:], rows):
        is_empty = not any(cell is not None and str(cell).strip() for cell in cells)
        if not cells or (is_empty and not keep_empty) or (score and cells == header and len(cells) > 1):
            continue
        if filled(cells[len(columns) :]):
            if delimited:
                raise UserError(
                    f"{name}, line {number}: {len(cells)} cells under {len(columns)} columns. "
                    "Put double quotes around text that holds the separator."
                )
            columns = column_names(columns + [""] * (len(cells) - len(columns)))
        if guarded:
            cells = [unguard_formula(cell) for cell in cells]
        yield number, dict(zip_longest(columns, cells[: len(columns)], fillvalue=""))
