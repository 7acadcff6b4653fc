"""Rows of cells as named columns: finding the header, or doing without one."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import mode
from typing import Any

from unimo_sum.data.cells import cell_text, unguard_formula
from unimo_sum.data.fields import PREDICTION, column_names, header_score, is_numbered
from unimo_sum.data.records import Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
Cells = Iterator[tuple[int, Sequence[Any]]]
HEADER_WITHIN = 30  # rows
LONGEST_NAME = 20  # characters of a cell that is more likely a column's name than an article


def filled(cells: Sequence[Any]) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def is_article(cells: Sequence[str], settings: FileSettings) -> bool:
    """Whether the cell that --source_field gives by number is too long for a column's name."""
    position = int(settings.source_field) if settings.source_field and settings.source_field.isdecimal() else 0
    return 0 < position <= len(cells) and len(cells[position - 1]) > LONGEST_NAME


def find_header(head: Sequence[Sequence[Any]], settings: FileSettings) -> tuple[int, int]:
    """The score of the likeliest header among a table's first rows, or 0, and its place."""
    best, widest = (0, 0), 0
    for place, cells in enumerate(head):
        texts = [cell_text(cell) for cell in cells]
        if is_article(texts, settings) and filled(cells) > 1:
            break
        score = header_score(texts, settings)
        # Under a row as full as itself, a row with one known word in it is data.
        if score > best[0] and (score == 3 or widest < max(filled(cells), 2)):
            best = score, place
        widest = max(widest, filled(cells))
    return best


def headless(head: Sequence[tuple[int, Sequence[Any]]], name: str, settings: FileSettings) -> tuple[int, list[str]]:
    """Where the data starts in a table with no known header, and a blank name for each column."""
    used = [(place, number, cells) for place, (number, cells) in enumerate(head) if filled(cells)] or [(0, 1, [])]
    start, number, cells = used[0]
    if not (is_numbered(settings.source_field) or is_numbered(settings.target_field)):
        # The file will be refused, so start at the row that best shows its columns.
        start = next((place for place, _, cells in used if filled(cells) > 1), start)
    elif all(len(cell_text(cell)) <= LONGEST_NAME for cell in cells):
        logger.warning("%s: line %d is read as data. If it is a header, give the fields by name.", name, number)
    return start, [""] * mode(len(cells) for _, _, cells in used[1:] or used)


def data_rows(rows: Cells, header: list[str]) -> Cells:
    """The rows less a spreadsheet's empty ones, and less the header where joined files repeat it."""
    blanks: list[int] = []
    for number, cells in rows:
        is_empty = not any(cell is not None and str(cell).strip() for cell in cells)
        if is_empty and not (cells and PREDICTION in header):
            if len(header) == 1:  # as in plain text, a gap between two texts is an empty one
                blanks.append(number)
        elif is_empty or cells != header or len(header) == 1:
            yield from ((blank, []) for blank in blanks)
            blanks.clear()
            yield number, cells


def table_rows(rows: Cells, name: str, settings: FileSettings, *, delimited: bool) -> Rows:
    head = list(islice(rows, HEADER_WITHIN))
    score, place = find_header([cells for _, cells in head], settings)
    start, header = (place + 1, list(map(cell_text, head[place][1]))) if score else headless(head, name, settings)
    guarded = delimited and PREDICTION in header  # as write_predictions leaves it
    columns = column_names(map(unguard_formula, header) if guarded else header)
    for number, cells in data_rows(chain(head[start:], rows), header):
        if len(cells) > len(columns) and filled(cells[len(columns) :]):
            if delimited:
                raise UserError(
                    f"{name}, line {number}: {len(cells)} cells under {len(columns)} columns. "
                    "Put double quotes around text that holds the separator."
                )
            columns = column_names(columns + [""] * (len(cells) - len(columns)))
        if guarded:
            cells = [unguard_formula(cell) for cell in cells]
        yield number, dict(zip_longest(columns, cells[: len(columns)], fillvalue=""))
