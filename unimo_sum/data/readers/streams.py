"""A file, a gzip file or stdin as lines of text."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from unimo_sum.errors import UserError

MAX_TEXT = 1_000_000  # characters of one article or title
MAX_ROW = 8 * MAX_TEXT  # characters of one row as stored: JSON may spend six on a Chinese character
MAX_BLANK_LINES = 2_000_000  # Excel may save a million rows of empty cells
BLANK_LINE = re.compile(r'[\s,;|"]*')
ENCODING_CURE = "Name its encoding, such as --encoding gb18030 (GBK) or --encoding utf-16."


def display_name(path: str) -> str:
    return "stdin" if path == "-" else path


def suffix_of(path: str) -> str:
    return Path(path.lower().removesuffix(".gz")).suffix


def too_long(name: str, number: int, limit: int = MAX_ROW) -> UserError:
    return UserError(f"{name}, line {number}: the row is over the limit of {limit:,} characters. Split or remove it.")


def open_bytes(path: str) -> AbstractContextManager[Any]:
    if path == "-":
        return nullcontext(sys.stdin.buffer)
    try:
        return gzip.open(path) if path.lower().endswith(".gz") else Path(path).open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_pieces(path: str, encoding: str, cure: str = ENCODING_CURE) -> Iterator[str]:
    """Lines with their endings. One over MAX_ROW comes in pieces, so that a one-line JSON array can stream."""
    name, number, blank = display_name(path), 1, 0
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, newline="")
        except LookupError:
            raise UserError(f"--encoding {encoding} is not a known encoding. Try utf-8 or gb18030.") from None
        try:
            while line := text.readline(MAX_ROW + 1):
                if BLANK_LINE.fullmatch(line) and (blank := blank + 1) > max(MAX_BLANK_LINES, 0.9 * number):
                    raise UserError(f"{name} is over the limit of {MAX_BLANK_LINES:,} blank lines. Remove them.")
                yield line.removeprefix("\ufeff")  # unlike utf-8-sig, this serves GB 18030 and joined files too
                number += len(line) <= MAX_ROW
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # the decoder runs a block ahead of the lines given out
                number += error.object[: error.start].count(b"\n")
            raise UserError(f"{name}, line {number}: this is not {encoding} text. {cure}") from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{name} is a damaged gzip file ({error}). Copy it again.") from error
        finally:
            if not file.closed:
                text.detach()  # or stdin would be closed with it


def whole_lines(pieces: Iterable[str], name: str) -> Iterator[str]:
    for number, line in enumerate(pieces, 1):
        if len(line) >= MAX_ROW:
            raise too_long(name, number)
        yield line


def joined(pieces: Iterable[str], name: str) -> str:
    """The pieces as one text, unless they are more than a row may hold."""
    lines, size = [], 0
    for line in pieces:
        lines.append(line)
        if (size := size + len(line)) > MAX_ROW:
            raise too_long(name, 1)
    return "".join(lines)


def read_text(path: str, encoding: str) -> str:
    """The whole of a text file."""
    return joined(read_pieces(path, encoding), display_name(path))
