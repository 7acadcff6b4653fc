"""JSON lines, a JSON array, or indented objects one after another, a row at a time."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from unimo_sum.data.chats import is_chat
from unimo_sum.data.fields import column_names
from unimo_sum.data.readers.streams import MAX_ROW, too_long
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError

MAX_DEPTH = 100
DECODER = json.JSONDecoder(strict=False)  # scraped text often has raw tabs in its strings
BETWEEN_ROWS = re.compile(r"(?:[\s,\x1a]+|(?://|#|```)[^\r\n]*)*")  # comments and a chatbot's fences too
NESTED = {list, dict}
ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")
HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def mended(value: Any, depth: int = 0) -> Any:
    """The value with U+FFFD for each lone surrogate (half an emoji), which cannot be stored or printed."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {mended(key): mended(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [mended(item, depth + 1) for item in value]
    return HALF_CHARACTER.sub("\ufffd", value) if isinstance(value, str) else value


def take(pieces: Iterator[str], size: int) -> str:
    taken = []
    while size > 0 and (piece := next(pieces, None)) is not None:
        taken.append(piece)
        size -= len(piece)
    return "".join(taken)


def decode(text: str, at: int, pieces: Iterator[str], name: str, line: int) -> tuple[Any, str, int, int]:
    """The value at `at`, reading on as needed; then the text now held, and the value's start and end in it."""
    while True:
        try:
            value, end = DECODER.raw_decode(text, at)
            if end - at > MAX_ROW:
                raise too_long(name, line)
            return mended(value), text, at, end
        except RecursionError:
            raise UserError(f"{name}, line {line}: JSON is nested over {MAX_DEPTH} deep. Flatten it.") from None
        except json.JSONDecodeError as error:
            cut_short = error.msg.startswith("Unterminated") or len(text) - error.pos < 12
            if cut_short and len(text) - at > MAX_ROW:
                raise too_long(name, line) from None
            # Doubling what is held keeps a row of many lines from taking quadratic time.
            if not (cut_short and (more := take(pieces, len(text) - at))):
                found = line + text[at : error.pos].rstrip().count("\n")
                problem = error.msg.removesuffix(" at").removesuffix(" starting")
                where = f" on line {found}" if found > line else ""
                raise UserError(f"{name}, line {line}: broken JSON ({problem}{where}). Mend or remove it.") from None
            text, at = text[at:] + more, 0
        except UserError:
            raise
        except ValueError:  # Python's limit on the digits of an integer
            raise UserError(f"{name}, line {line}: a number is too long. Put it in quotes.") from None


def json_values(pieces: Iterator[str], name: str) -> Iterator[tuple[int, Any]]:
    line, first, in_array = 1, True, False
    for text in pieces:
        if text.startswith("{") and not ("\\u" in text and ESCAPED_HALF.search(text)):
            try:  # nearly always a line is one flat row, which needs none of the care below
                value, end = DECODER.raw_decode(text)
            except (ValueError, RecursionError):
                pass
            else:
                if text[end:].isspace() and NESTED.isdisjoint(map(type, value.values())):
                    yield line, value
                    line, first = line + 1, False
                    continue
        at = 0
        while True:
            start = BETWEEN_ROWS.match(text, at).end()  # type: ignore[union-attr]
            line += text.count("\n", at, start)
            if start == len(text):
                break
            if (first and text[start] == "[") or (in_array and text[start] == "]"):
                in_array, at = first, start + 1
            else:
                value, text, start, at = decode(text, start, pieces, name, line)
                yield line, value
                line += text.count("\n", start, at)
            first = False
    if in_array:
        raise UserError(f"{name}, line {line}: the JSON array never ends, so the file is cut short. Copy it again.")


def unwrapped(whole: dict[str, Any], row_a_line: bool) -> list[Any]:
    """The rows of a file that is one object: {"data": [rows]}, or columns as pandas and datasets write them."""
    values = list(whole.values())
    if whole.keys() - {"index"} == {"columns", "data"} and all(isinstance(value, list) for value in values):
        names = column_names(map(str, whole["columns"]))  # pandas' orient="split"
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in whole["data"]]
    are_columns = len(values) > 1 and all(isinstance(value, list) for value in values)
    if are_columns and len(set(map(len, values))) == 1 and not row_a_line:
        return [dict(zip(whole, cells, strict=True)) for cells in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in values[0]):
            return [{column: whole[column].get(key) for column in whole} for key in values[0]]
        return values  # rows keyed by their ids
    lists = [key for key, value in whole.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    is_wrapper = len(lists) == 1 and (len(whole) == 1 or lists[0] in ("data", "rows", "records", "items", "results"))
    return whole[lists[0]] if is_wrapper and not is_chat(whole[lists[0]]) else [whole]


def json_rows(pieces: Iterator[str], name: str, lone_column: str, row_a_line: bool = False) -> Rows:
    """The rows of a JSON file. One that is a bare string becomes the column `lone_column`."""
    values = json_values(pieces, name)
    head = list(islice(values, 1))
    if head and isinstance(whole := head[0][1], dict) and (inner := unwrapped(whole, row_a_line)) != [whole]:
        head += islice(values, 1)
        if len(head) == 1:
            head = list(enumerate(inner, 1))
    for line, value in chain(head, values):
        if isinstance(value, dict):
            yield line, value
        elif value is None or isinstance(value, str):
            yield line, {lone_column: value}
        else:
            raise UserError(f'{name}, line {line}: a row must be an object, like {{"content": "…", "title": "…"}}.')
