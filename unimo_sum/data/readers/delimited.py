"""CSV and TSV."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from unimo_sum.data.fields import PREDICTION
from unimo_sum.data.readers.streams import MAX_ROW, whole_lines
from unimo_sum.data.readers.tables import HEADER_WITHIN, Cells, find_header, split_header, table_rows
from unimo_sum.data.records import Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError

DELIMITERS = "\t,;|"
NO_ROW = re.compile(r"(```[a-z]*)?[ \r\n\x1a]*")  # blank, or the fence around a table from a chatbot


def split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t"))
    return rows


def find_delimiter(lines: Sequence[str], settings: FileSettings, usual: str) -> str:
    """The delimiter that reveals a header, else that cuts the rows most evenly. csv.Sniffer trips on prose."""

    def merit(delimiter: str) -> tuple[int, float, bool]:
        rows = [row for row in split(lines, delimiter) if row]
        score, place = find_header(rows, settings)
        if score:
            return score, len(rows[place]), delimiter == usual
        if delimiter != usual == "\t" and not (settings.source_field or settings.target_field):
            return 0, -1, False  # the commas of prose in a TSV of one column
        width, count = Counter(map(len, rows or [[]])).most_common(1)[0]
        return 0, count / len(rows) if width > 1 else 0, delimiter in (usual, "\t")

    return max(DELIMITERS, key=merit)


def quoted_row(lines: Iterator[tuple[int, str]], taken: list[tuple[int, str]]) -> Iterator[str]:
    """Feed the csv module a row's lines, keeping them in `taken`."""
    line = taken[0][1]
    size = len(line)
    yield line
    for following in lines:
        taken.append(following)
        if (size := size + len(following[1])) > MAX_ROW:
            return
        yield following[1]


def swallows_rows(cells: list[str], taken: list[tuple[int, str]], width: int) -> bool:
    """Whether quotes that are text have made one cell of several, in a TSV whose rows have `width` cells."""
    if not any("\t" in cell for cell in cells):
        return False
    if len(taken) > 1 and len(cells) != width:
        return True
    return all(line.count("\t") == width - 1 for _, line in taken if line.strip())  # each line is a whole row


def cell_rows(lines: Iterator[tuple[int, str]], delimiter: str, name: str, loose: bool) -> Cells:
    """The cells of each row. In a `loose` file, quotes that do not make sense as quoting are text."""
    again: deque[tuple[int, str]] = deque()
    width = doubted_until = 0

    def following() -> tuple[int, str] | None:
        return again.popleft() if again else next(lines, None)

    for number, line in iter(following, None):
        cells = line.rstrip("\r\n").split(delimiter) if not NO_ROW.fullmatch(line) else []
        if '"' in line:
            taken = [(number, line)]
            # Lines that a stray quote has run over are single rows, or each could run over the rest again.
            feed = quoted_row(iter(following, None), taken) if number >= doubted_until else iter([line])
            try:
                quoted = next(csv.reader(feed, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t"))
            except csv.Error:
                quoted = None
            if loose and (quoted is None or swallows_rows(quoted, taken, width)):
                doubted_until = max(doubted_until, taken[-1][0])
                again.extendleft(reversed(taken[1:]))
            elif quoted is None:
                raise UserError(
                    f"{name}, line {number}: a quoted cell does not end where it should. "
                    'Close its quotes, and write a quote inside it as "".'
                )
            else:
                cells = quoted
        width = max(width, len(cells))
        yield number, cells


def delimited_rows(pieces: Iterator[str], name: str, settings: FileSettings, usual: str, lone_column: str) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    lines = whole_lines(pieces, name)
    head = list(islice(lines, HEADER_WITHIN))
    if head and head[0][1].lower().startswith("sep=") and len(head[0][1].rstrip("\r\n")) == 5:  # Excel's own hint
        delimiter = head.pop(0)[1][4]
    else:
        delimiter = find_delimiter([line for _, line in head], settings, usual)
    # Most TSV is written with no quoting at all; what write_predictions writes is not.
    loose = delimiter == "\t" and not any(PREDICTION in line.rstrip().split("\t") for _, line in head[:1])
    rows = cell_rows(chain(head, lines), delimiter, name, loose)
    return table_rows(*split_header(rows, name, settings, lone_column)[1:], name, delimited=True)
