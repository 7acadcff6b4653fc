"""JSON lines, a JSON array, or indented objects one after another, a row at a time.

The standard decoder reads each row. Streaming parsers refuse the NaN that Python writes, and a scraper's raw tabs.
"""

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
from unimo_sum.text.visible import without_surrogates

MAX_DEPTH = 100
DECODER = json.JSONDecoder(strict=False)
BETWEEN_ROWS = re.compile(r"(?:[\s,]+|(?://|#|```)[^\r\n]*)*")  # comments and a chatbot's fences too
ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")


def mended(value: Any, depth: int = 0) -> Any:
    """The value with U+FFFD for each lone surrogate (half an emoji), which cannot be stored or printed."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {mended(key): mended(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [mended(item, depth + 1) for item in value]
    return without_surrogates(value) if isinstance(value, str) else value


def decode(text: str, at: int, name: str, line: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    try:
        value, end = DECODER.raw_decode(text, at)
        if text.count("{", at, end) + text.count("[", at, end) > MAX_DEPTH or ESCAPED_HALF.search(text, at, end):
            value = mended(value)
    except RecursionError:
        raise UserError(f"{name}, line {line}: JSON is nested over {MAX_DEPTH} deep. Flatten it.") from None
    except json.JSONDecodeError:
        raise
    except ValueError:  # Python's limit on the digits of an integer
        raise UserError(f"{name}, line {line}: a number is too long. Put it in quotes.") from None
    return value, end


def json_values(pieces: Iterator[str], name: str) -> Iterator[tuple[int, Any]]:
    """Each row with its line: the items of the array that the file is, or else its values one after another."""
    held: list[str] = []  # the start of a row that goes on
    size, wanted, line, is_first, in_array = 0, 0, 1, True, False
    for piece in chain(pieces, [""]):
        held.append(piece)
        if piece and (size := size + len(piece)) < wanted:
            continue
        text, at = "".join(held), 0
        while (start := BETWEEN_ROWS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            line, at = line + text.count("\n", at, start), start
            if (is_first and text[at] == "[") or (in_array and text[at] == "]"):
                in_array, is_first, at = is_first, False, at + 1
                continue
            try:
                value, at = decode(text, start, name, line)
            except json.JSONDecodeError as error:
                if piece and (error.msg.startswith("Unterminated") or len(text) - error.pos < 12):
                    break  # it was only cut short
                raise broken(name, line, error, start) from None
            yield line, value
            line, is_first = line + text.count("\n", start, at), False
        line += text.count("\n", at, start)
        held, size = [text[start:]], len(text) - start
        if size > MAX_ROW:
            raise too_long(name, line)
        wanted = min(2 * size, MAX_ROW + 1)  # doubling keeps a row of many lines from taking quadratic time
    if in_array:
        raise UserError(f"{name}, line {line}: the JSON array never ends, so the file is cut short. Copy it again.")


def broken(name: str, line: int, error: json.JSONDecodeError, start: int) -> UserError:
    found = line + error.doc[start : error.pos].rstrip().count("\n")
    problem = error.msg.removesuffix(" at").removesuffix(" starting") + (f" on line {found}" if found > line else "")
    return UserError(f"{name}, line {line}: broken JSON ({problem}). Mend or remove it.")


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
