"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise

from unimo_sum.data.fields import PREDICTION
from unimo_sum.data.readers.streams import MAX_ROW, whole_lines
from unimo_sum.data.readers.tables import HEADER_WITHIN, Cells, find_header, split_header, table_rows
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

DELIMITERS = "\t,;|"
NO_ROW = re.compile(r"```[a-z]*|\s+")  # blank, or the fence around a table from a chatbot
QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*(")?')  # the group is its closing quote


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


def quoted_rows(lines: Iterable[str], delimiter: str, name: str, first: int) -> Cells:
    """The cells of each row, with the number of the line that it starts on."""
    reader, number = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t"), first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error:
        raise UserError(
            f"{name}, line {number}: a quoted cell does not end where it should. "
            'Close its quotes, and write a quote inside it as "".'
        ) from None


def tab_rows(lines: Iterable[str], name: str, first: int, tabs: int) -> Cells:
    """The same of a TSV whose rows have so many tabs. Most are written unquoted, so a quote may be mere text."""
    ahead = enumerate(pairwise(chain(lines, ["\t" * tabs])), first)
    for number, (line, following) in ahead:
        cells = text.split("\t") if (text := line.rstrip("\r\n")) else []
        quotes = [QUOTED.fullmatch(cell) for cell in cells]
        are_whole_rows = 0 < tabs == line.count("\t") == following.count("\t")
        if any(quoted and not quoted[1] for quoted in quotes) and not are_whole_rows:
            yield next(quoted_rows(chain([line], (more for _, (more, _) in ahead)), "\t", name, number))
        else:
            closed = zip(cells, quotes, strict=True)
            yield number, [cell[1:-1].replace('""', '"') if quoted and quoted[1] else cell for cell, quoted in closed]


def delimited_rows(pieces: Iterator[str], name: str, settings: FileSettings, usual: str, lone_column: str) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    lines = whole_lines(pieces, name)
    head, first = list(islice(lines, HEADER_WITHIN)) or [""], 1
    if re.fullmatch(r"sep=.[\r\n]+", head[0], re.I):  # Excel's own hint
        delimiter, head, first = head[0][4], head[1:] or [""], 2
    else:
        delimiter = find_delimiter(head, settings, usual)
    if delimiter == "\t" and PREDICTION not in head[0].rstrip().split("\t"):  # our own output is always quoted
        rows = tab_rows(chain(head, lines), name, first, tabs=max(line.count("\t") for line in head))
    else:
        rows = quoted_rows(chain(head, lines), delimiter, name, first)
    rows = ((number, without_blank_line(cells)) for number, cells in rows)
    return table_rows(*split_header(rows, settings, lone_column)[1:], name, delimited=True)


def without_blank_line(cells: Sequence[str]) -> Sequence[str]:
    return [] if len(cells) == 1 and NO_ROW.fullmatch(cells[0]) else cells
