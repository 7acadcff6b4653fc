"""A file, a gzip file or stdin as lines of text."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from unimo_sum.errors import UserError

MAX_TEXT = 1_000_000  # characters of one article or title
MAX_ROW = 8 * MAX_TEXT  # characters of one row as stored: JSON may spend six on a Chinese character
ENCODING_CURE = "Name its encoding, such as --encoding gb18030 (GBK) or --encoding utf-16."


def display_name(path: str) -> str:
    return "stdin" if path == "-" else path


def suffix_of(path: str) -> str:
    return Path(path.lower().removesuffix(".gz")).suffix


def too_long(name: str, number: int, limit: int = MAX_ROW) -> UserError:
    return UserError(f"{name}, line {number}: the row is over the limit of {limit:,} characters. Split or remove it.")


@contextmanager
def open_bytes(path: str) -> Iterator[Any]:
    with ExitStack() as stack:
        try:
            file: Any = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        if hasattr(file, "peek") and file.peek(2).startswith(b"\x1f\x8b"):
            file = stack.enter_context(gzip.open(file))
        try:
            yield file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{display_name(path)} is a damaged gzip file ({error}). Copy it again.") from error


def read_pieces(path: str, encoding: str, cure: str = ENCODING_CURE) -> Iterator[str]:
    """Lines with their endings. One over MAX_ROW comes in pieces, so that a one-line JSON array can stream."""
    name, number = display_name(path), 1
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, newline="")
        except LookupError:
            raise UserError(f"--encoding {encoding} is not a known encoding. Try utf-8 or gb18030.") from None
        try:
            while line := text.readline(MAX_ROW + 1):
                if number == 1 and line.count("\0") > len(line) / 4:  # UTF-16 letters are valid UTF-8
                    raise UserError(f"{name}, line 1: this is not {encoding} text. {cure}")
                yield line.removeprefix("\ufeff")  # on any line, since files get joined with cat
                number += len(line) <= MAX_ROW
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # the decoder runs a block ahead of the lines given out
                number += error.object[: error.start].count(b"\n")
            raise UserError(f"{name}, line {number}: this is not {encoding} text. {cure}") from error
        finally:
            if not file.closed:
                text.detach()  # or stdin would be closed with it


def whole_lines(pieces: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(pieces, 1):
        if len(line) >= MAX_ROW:
            raise too_long(name, number)
        yield number, line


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
