"""Rows of cells as named columns: finding the header, or doing without one."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import median, mode
from typing import Any

from unimo_sum.data.cells import cell_text, unguard_formula
from unimo_sum.data.fields import PREDICTION, column_names, header_score, is_numbered
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

Cells = Iterator[tuple[int, Sequence[Any]]]
HEADER_WITHIN = 30  # rows
LONGEST_NAME = 20  # characters of a cell that is more likely a column's name than an article
NO_NAME = re.compile(r"^[\d\W]+$|[。，！？]")  # a number, a date or prose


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


def lone_position(rows: Sequence[Sequence[Any]]) -> int | None:
    """The place of the only column in use, unless its first cell is short enough beside the rest to be a name."""
    texts = [(place, text) for cells in rows for place, text in enumerate(map(cell_text, cells)) if text.strip()]
    if len({place for place, _ in texts}) != 1:
        return None
    first, *rest = (len(text) for _, text in texts)
    return None if first <= LONGEST_NAME and (not rest or 3 * first < median(rest)) else texts[0][0]


def unknown_header(head: Sequence[Sequence[Any]]) -> int | None:
    """The place of a row of names that are not known ones: short cells, above a column of far longer texts."""
    rows = [(place, list(map(cell_text, cells))) for place, cells in enumerate(head) if filled(cells)]
    width = mode(len(texts) for _, texts in rows[1:] or [(0, [])])
    for count, (place, texts) in enumerate(rows, 1):
        if any(len(text) > LONGEST_NAME or NO_NAME.search(text) for text in texts) and len(texts) >= width:
            return None
        if len(texts) >= width:  # a narrower row is the table's title
            columns = zip_longest(*(below for _, below in rows[count:]), fillvalue="")
            sizes = [(median(map(len, column)), name) for name, column in zip(texts, columns, strict=False)]
            size, name = max(sizes, default=(0, ""))
            return place if name and size > max(LONGEST_NAME, 3 * len(name)) else None
    return None


def headless(
    head: Sequence[tuple[int, Sequence[Any]]], settings: FileSettings, lone_column: str
) -> tuple[int, list[str]]:
    """Where the data starts in a table with no known header, and its columns' names: blank, unless it has only one."""
    used = [(place, cells) for place, (_, cells) in enumerate(head) if filled(cells)] or [(0, [])]
    start, header = used[0][0], [""] * mode(len(cells) for _, cells in used[1:] or used)
    if not (is_numbered(settings.source_field) or is_numbered(settings.target_field)):
        if settings.source_field or (position := lone_position([cells for _, cells in head])) is None:
            # The file will be refused, so start at the row that best shows its columns.
            return next((place for place, cells in used if filled(cells) > 1), start), header
        start, header = 0, [""] * position + [lone_column]
    return start, header


def split_header(rows: Cells, settings: FileSettings, lone_column: str) -> tuple[int | None, list[str], Cells]:
    """The number of the header's row, if the table has one; the columns' names; and the rows under them."""
    head = list(islice(rows, HEADER_WITHIN))
    score, place = find_header([cells for _, cells in head], settings)
    by_number = is_numbered(settings.source_field) or is_numbered(settings.target_field)
    if not score and by_number and (found := unknown_header([cells for _, cells in head])) is not None:
        score, place = 1, found
    if score:
        return head[place][0], list(map(cell_text, head[place][1])), chain(head[place + 1 :], rows)
    start, header = headless(head, settings, lone_column)
    return None, header, chain(head[start:], rows)


def data_rows(rows: Cells, header: list[str], delimited: bool) -> Cells:
    """The rows up to the last that is filled, less the header where joined files repeat it.

    An empty row among them stays, so that a column of results can be pasted beside the table. A blank line is no row
    of a text file that has several columns: there an empty row has its separators.
    """
    blanks: list[int] = []
    may_be_empty = PREDICTION in header and "finished" not in header  # an empty prediction, with nothing beside it
    for number, cells in rows:
        is_empty = not (cells and filled(cells))
        if is_empty and not (cells and may_be_empty):
            if len(cells) > 1 or len(header) == 1 or not delimited:
                blanks.append(number)
        elif is_empty or len(cells) == 1 or cells != header[: len(cells)]:
            yield from ((blank, []) for blank in blanks)
            blanks.clear()
            yield number, cells


def table_rows(header: list[str], rows: Cells, name: str, *, delimited: bool) -> Rows:
    guarded = delimited and PREDICTION in header  # as write_predictions leaves it
    columns = column_names(map(unguard_formula, header) if guarded else header)
    for number, cells in data_rows(rows, header, delimited):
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
