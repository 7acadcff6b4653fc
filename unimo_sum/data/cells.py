"""Text in and out of spreadsheet cells, unchanged and never taken for a formula."""

import datetime
import re
from typing import Any

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
UNFIT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
XML_ESCAPE = re.compile(r"_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")


def guard_formula(text: str) -> str:
    """The text with an apostrophe before it if Excel would run it: CSV has no other way to say that it is text."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text


def escape_xlsx(text: str) -> str:
    return UNFIT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape_xlsx(text: str) -> str:
    return XML_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def cell_text(value: Any) -> str:
    """A typed value as a person would read it: 2024, not 2024.0."""
    if value is None or value != value:  # pandas writes NaN for an empty cell
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
