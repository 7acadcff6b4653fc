"""Formats without columns: one text a line, a folder of articles, and LCSTS as it is distributed."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from unimo_sum.data.fields import FLAGS
from unimo_sum.data.records import Rows
from unimo_sum.data.streams import MAX_ROW, read_pieces, too_long, whole_lines
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
LCSTS_START = re.compile(r"\s*<doc id=\"?([^>\"]*)\"?>")
LCSTS_FIELD = re.compile(r"<(human_label|summary|short_text)>")


def line_rows(pieces: Iterator[str], name: str, column: str) -> Rows:
    """A row for each line, blank ones too (but at the end), so that output line N is input line N."""
    given, warned = 0, False
    for number, line in whole_lines(pieces, name):
        if line.strip().strip("\x1a"):
            if not warned and "\t" in line.strip():
                warned = True
                logger.warning("%s is read as one text a line. If its tabs part columns, give %s.", name, FLAGS)
            yield from ((blank, {column: ""}) for blank in range(given + 1, number))
            yield number, {column: line.rstrip("\r\n")}
            given = number


def natural_order(file: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", file.as_posix()))]


def folder_rows(path: str, encoding: str, column: str) -> Rows:
    names = [file.relative_to(path) for file in Path(path).rglob("*.[tT][xX][tT]") if file.is_file()]
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not names:
        raise UserError(f"{path} is a folder with no .txt articles in it. Give a data file.")
    for number, name in enumerate(sorted(names, key=natural_order), 1):
        file, lines, size = str(Path(path, name)), [], 0
        for line in read_pieces(file, encoding):
            lines.append(line)
            if (size := size + len(line)) > MAX_ROW:
                raise too_long(file, 1)
        yield number, {"file": name.as_posix(), column: "".join(lines)}


def lcsts_fields(document: str) -> dict[str, str]:
    """The text inside each tag of an entry. It is not escaped, so an XML parser cannot read it."""
    fields, at = {}, 0
    while tag := LCSTS_FIELD.search(document, at):
        if (at := document.find(f"</{tag[1]}>", tag.end())) < 0:
            raise ValueError(tag[0])
        fields[tag[1]] = document[tag.end() : at].strip()
    return fields


def lcsts_rows(pieces: Iterator[str], name: str) -> Rows:
    def broken(tag: str) -> UserError:
        return UserError(
            f"{name}, line {first}: this LCSTS entry lacks an end or a start for {tag}. Mend or remove it."
        )

    document, first = "", 0
    for number, line in enumerate(pieces, 1):
        if not document:
            first = number
            if not line.strip():
                continue
        elif line.startswith("<doc id="):
            raise broken("<doc>")
        document += line
        if len(document) > MAX_ROW:
            raise too_long(name, first)
        if "</doc>" in line and line.rstrip().endswith("</doc>"):
            if not (start := LCSTS_START.match(document)):
                raise broken("<doc>")
            try:
                fields = lcsts_fields(document)
            except ValueError as error:
                raise broken(str(error)) from None
            yield first, {"id": start[1], **fields}
            document = ""
    if document:
        raise broken("<doc>")
