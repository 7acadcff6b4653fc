"""Which reader a file needs: told by its suffix, or else by its first line."""

import os
import re
from collections.abc import Iterator
from itertools import chain

from unimo_sum.data.delimited import DELIMITERS, delimited_rows, split
from unimo_sum.data.fields import header_score
from unimo_sum.data.json_rows import json_rows
from unimo_sum.data.parquet import parquet_rows
from unimo_sum.data.plain import LCSTS_START, folder_rows, lcsts_rows, line_rows
from unimo_sum.data.records import Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.streams import ENCODING_CURE, display_name, read_pieces, suffix_of
from unimo_sum.data.workbooks import workbook_rows
from unimo_sum.errors import UserError

JSON = {".json", ".jsonl", ".ndjson"}
DELIMITED = {".csv": ",", ".tsv": "\t"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls"}
STRUCTURED = {*JSON, *DELIMITED, *WORKBOOKS, ".parquet"}
FOREIGN = {".doc", ".docx", ".pdf", ".ods", ".et", ".numbers", ".zip", ".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz"}
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*("[^"]*"\s*:|$|\}\s*$)|\s*\[\s*$')


def first_line(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The first line that is not blank, and all the lines. It reads no further, so a pipe never waits on it."""
    head = []
    for line in pieces:
        head.append(line)
        if line.strip():
            break
    return "".join(head[-1:]), chain(head, pieces)


def is_header(line: str, settings: FileSettings) -> bool:
    rows = [row for delimiter in DELIMITERS for row in split([line[:10_000]], delimiter)]
    # "Text, they say, is…" is prose: a lone known word counts only beside other names.
    return any(
        (score := header_score(row, settings)) == 3
        or (score and len(row) > 1 and all(re.fullmatch(r"\w{0,30}", cell) for cell in row))
        for row in rows
    )


def read_rows(path: str, settings: FileSettings, lone_column: str, cure: str = ENCODING_CURE) -> Rows:
    """A file's rows. A format that has one text a row, and no name for it, calls it `lone_column`."""
    name, suffix = display_name(path), suffix_of(path)
    if path != "-" and os.path.isdir(path):  # noqa: PTH112  # Path.is_dir raises for a name that is too long
        return folder_rows(path, settings.encoding, lone_column)
    if suffix in FOREIGN:
        raise UserError(f"{path}: {suffix} files cannot be read. Unpack it, or save it as .txt, .csv or .xlsx.")
    if suffix in WORKBOOKS:
        return workbook_rows(path, settings)
    if suffix == ".parquet":
        return parquet_rows(path)
    line, pieces = first_line(read_pieces(path, settings.encoding, cure))
    if suffix in JSON or JSON_START.match(line):
        return json_rows(pieces, name, lone_column)
    if LCSTS_START.match(line):
        return lcsts_rows(pieces, name)
    # The flags may be meant for another file of the same command, so they alone do not make this a table.
    has_columns = (settings.source_field or settings.target_field) and (
        "\t" in line.strip() or (path == "-" and "," in line)
    )
    if suffix in DELIMITED or has_columns or is_header(line, settings):
        return delimited_rows(pieces, name, settings, DELIMITED.get(suffix, "\t"))
    return line_rows(pieces, name, lone_column)
