"""The readers, one module a format, and the choice among them: by a file's suffix, or else by its first lines.

A reader of a table yields `Rows`. A reader of a document, which is one article, is listed in documents.py.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from unimo_sum.data.fields import header_score
from unimo_sum.data.readers.delimited import DELIMITERS, delimited_rows, split
from unimo_sum.data.readers.doc_entries import DOC_START, entry_rows
from unimo_sum.data.readers.documents import DOCUMENTS, document_row, folder_rows, starts_page
from unimo_sum.data.readers.json_rows import json_rows
from unimo_sum.data.readers.parquet import parquet_rows
from unimo_sum.data.readers.plain import line_rows, target_file
from unimo_sum.data.readers.streams import ENCODING_CURE, MAX_ROW, display_name, joined, read_pieces, suffix_of
from unimo_sum.data.readers.tables import HEADER_WITHIN
from unimo_sum.data.readers.workbook import workbook_rows
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

JSON_LINES = {".jsonl", ".ndjson"}
JSON = {".json", *JSON_LINES}
DELIMITED = {".csv": ",", ".tsv": "\t"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls"}
STRUCTURED = {*JSON, *DELIMITED, *WORKBOOKS, ".parquet"}
FOREIGN = {".doc", ".ods", ".et", ".numbers", ".zip", ".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz"}
FOREIGN |= {".docm", ".odt", ".rtf", ".wps", ".pages", ".epub", ".ppt", ".pptx"}
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*("[^"]*"\s*:|$|\}\s*$)|\s*\[\s*$')
MOST_LINES = 0.7  # of a table's first lines have as many tabs as each other; a title may stand above them


def first_lines(pieces: Iterator[str]) -> tuple[list[str], Iterator[str]]:
    """The first lines that are not blank (or one that is, if all are), and all the lines."""
    head, filled, size = [], [], 0
    for line in pieces:
        head.append(line)
        if line.strip():
            filled.append(line)
        if (size := size + len(line)) > MAX_ROW or len(filled) == HEADER_WITHIN:
            break
    return filled or [""], chain(head, pieces)


def is_header(line: str, settings: FileSettings) -> bool:
    rows = [row for delimiter in DELIMITERS for row in split([line[:10_000]], delimiter)]
    # "Text, they say, is…" is prose: a lone known word counts only beside other names.
    return any(
        (score := header_score(row, settings)) == 3
        or (score and len(row) > 1 and all(re.fullmatch(r"\w{0,30}", cell) for cell in row))
        for row in rows
    )


def has_tab_columns(lines: Sequence[str]) -> bool:
    """Whether tabs part the lines into columns, and do not just indent them or stray into a few."""
    tabs, count = Counter(line.strip().count("\t") for line in lines).most_common(1)[0]
    return tabs > 0 and count >= MOST_LINES * len(lines)


def read_rows(path: str, settings: FileSettings, lone_column: str, cure: str = ENCODING_CURE) -> Rows:
    """A file's rows. A format that has one text a row, and no name for it, calls it `lone_column`."""
    name, suffix = display_name(path), suffix_of(path)
    if path != "-" and os.path.isdir(path):  # noqa: PTH112  # Path.is_dir raises for a name that is too long
        return folder_rows(path, settings, lone_column)
    if suffix in DOCUMENTS:
        return iter([(1, document_row(DOCUMENTS[suffix](path, settings.encoding), settings, lone_column))])
    if suffix in FOREIGN:
        raise UserError(f"{path}: {suffix} files cannot be read. Unpack it, or save it as .txt, .csv or .xlsx.")
    if suffix in WORKBOOKS:
        return workbook_rows(path, settings, lone_column)
    if suffix == ".parquet":
        return parquet_rows(path)
    lines, pieces = first_lines(read_pieces(path, settings.encoding, cure))
    if suffix in JSON or JSON_START.match(lines[0]):
        return json_rows(pieces, name, lone_column, row_a_line=suffix in JSON_LINES)
    if DOC_START.match(lines[0]):
        return entry_rows(pieces, name)
    is_table = suffix in DELIMITED or is_header(lines[0], settings)
    if not is_table and (starts_page(lines[0]) or settings.title_on_first_line):
        return iter([(1, document_row(joined(pieces, name), settings, lone_column))])
    # The flags may be meant for another file of the same command, so they alone do not make this a table.
    has_columns = (settings.source_field or settings.target_field) and (
        "\t" in lines[0].strip() or (path == "-" and "," in lines[0])
    )
    if is_table or has_columns or has_tab_columns(lines):
        return delimited_rows(pieces, name, settings, DELIMITED.get(suffix, "\t"), lone_column)
    return line_rows(pieces, name, lone_column)


def parallel_file(path: str, settings: FileSettings) -> str | None:
    """The file of summaries that goes with `path`, if that is plain text with a name such as train.src."""
    if suffix_of(path) in STRUCTURED or not (os.path.isfile(path) and (targets := target_file(path))):  # noqa: PTH113
        return None
    (line, *_), _ = first_lines(read_pieces(path, settings.encoding))
    return None if JSON_START.match(line) or DOC_START.match(line) or is_header(line, settings) else targets


def pair_files(paths: Sequence[str], settings: FileSettings) -> list[tuple[str, str | None]]:
    """Each of `paths` with its file of summaries, if that is among them too. Such a file is not given again alone."""
    given = set(map(Path, paths))
    found = {path: parallel_file(path, settings) for path in paths if len(paths) > 1}
    pairs = {path: targets for path, targets in found.items() if targets and Path(targets) in given}
    taken = set(map(Path, pairs.values()))
    return [(path, pairs.get(path)) for path in paths if Path(path) not in taken]
