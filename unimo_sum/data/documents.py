"""Files that are one article each: a web page, a Markdown file, or the text files of a folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from unimo_sum.data.fields import FILE, LONE_SOURCE, LONE_TARGET
from unimo_sum.data.records import Rows
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.streams import MAX_ROW, read_pieces, too_long
from unimo_sum.errors import UserError

DOCUMENTS = {".html", ".htm", ".xhtml", ".md", ".markdown"}
PAGE_START = re.compile(r"\s*<(!doctype html|html[\s>])", re.I)


def starts_page(line: str) -> bool:
    """Whether a page starts on this line and goes on. A crawl may have a whole page on each line."""
    return bool(PAGE_START.match(line)) and "</html>" not in line.lower()


def document_row(pieces: Iterator[str], name: str, settings: FileSettings, column: str) -> dict[str, str]:
    lines, size = [], 0
    for line in pieces:
        lines.append(line)
        if (size := size + len(line)) > MAX_ROW:
            raise too_long(name, 1)
    if not settings.title_on_first_line:
        return {column: "".join(lines)}
    title, *body = lines[next((at for at, line in enumerate(lines) if line.strip()), 0) :] or [""]
    return {LONE_SOURCE: "".join(body), LONE_TARGET: title.strip()}


def natural_order(file: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", file.as_posix()))]


def folder_rows(path: str, settings: FileSettings, column: str) -> Rows:
    """A row for each .txt file in or below the folder or, if there is none, for each page or Markdown file."""
    names = [file.relative_to(path) for file in Path(path).rglob("*") if file.is_file()]
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    texts = [name for name in names if name.suffix.lower() == ".txt"]
    if not (articles := texts or [name for name in names if name.suffix.lower() in DOCUMENTS]):
        raise UserError(f"{path} is a folder with no .txt, .html or .md articles in it. Give a data file.")
    for number, name in enumerate(sorted(articles, key=natural_order), 1):
        file = str(Path(path, name))
        yield (
            number,
            {FILE: name.as_posix()} | document_row(read_pieces(file, settings.encoding), file, settings, column),
        )
