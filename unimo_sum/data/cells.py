"""Text in and out of spreadsheet cells: as a person sees it, and never taken for a formula or a command."""

import datetime
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from unimo_sum.text.visible import visible

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
OTHER_LINE_BREAK = re.compile(r"\r(?!\n)|[\v\f]")
UNFIT_FOR_XML = re.compile(r"\r|_(?=x[0-9A-Fa-f]{4})")
XML_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
# A number format's parts: literal text, a currency, what shows nothing (a colour, padding), and the codes.
FORMAT_PART = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
    r"|(?P<code>[#0][#0,]*(?:\.[#0]+)?|y+|m+|d+|h+|s+|.)",
    re.I,
)
UNSUPPORTED_FORMAT = re.compile(r"general|[@?]|e[+-]|am/pm|a/p|aaa|上午|\[(dbnum|[hms]+\]|[<>=])", re.I)
DATE_CODES = {"yyyy": "%Y", "yyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "dddd": "%A", "ddd": "%a"}
UNCALCULATED = "#UNCALCULATED"  # stands for a formula whose value the workbook does not hold


@dataclass(frozen=True)
class Formatted:
    """A workbook's number or date with its format. As text, it is what the cell shows: 58%, not 0.58."""

    value: Any
    number_format: str

    def __str__(self) -> str:
        if UNSUPPORTED_FORMAT.search(first := self.number_format.split(";")[0]):
            return cell_text(self.value)
        if isinstance(self.value, int | float):
            return shown_number(self.value, self.number_format)
        return shown_date(self.value, first)


def format_parts(number_format: str) -> list[tuple[str, str]]:
    """Each part of a format as its code, or "" if it is literal, and its text."""
    found = FORMAT_PART.finditer(number_format)
    return [((part["code"] or "").lower(), "".join(part.groups(""))) for part in found]


def shown_number(value: float, number_format: str) -> str:
    positive, *others = number_format.split(";")
    parts = format_parts(others[0] if value < 0 and others else positive)
    digits = [code for code, _ in parts if code.startswith(("#", "0"))]
    if len(digits) != 1 or digits[0].endswith(",") or ("!", "!") in parts:  # a telephone number, or a scaled one
        return cell_text(value)
    whole, _, decimals = digits[0].partition(".")
    with localcontext() as context:
        context.rounding = ROUND_HALF_UP
        size = abs(Decimal(str(value))) * (100 if ("%", "%") in parts else 1)
        before, _, after = format(size, f"{',' if ',' in whole else ''}.{len(decimals)}f").partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    number = f"{before.zfill(whole.count('0'))}.{after}".rstrip(".")
    sign = "-" if value < 0 and not others else ""
    return sign + "".join(number if code == digits[0] else text for code, text in parts).strip()


def shown_date(value: Any, number_format: str) -> str:
    if number_format.lower() in ("mm-dd-yy", "m/d/yy h:mm") or not isinstance(value, datetime.datetime):
        return cell_text(value)  # those two stand for the reader's own style of date
    shown, last = [], ""
    for code, text in format_parts(number_format):
        if code in DATE_CODES:
            text = value.strftime(DATE_CODES[code])
        elif code[:1] in tuple("mdhs"):
            month_or_minute = value.minute if last == "h" else value.month
            number = {"m": month_or_minute, "d": value.day, "h": value.hour, "s": value.second}[last := code[0]]
            text = str(number).zfill(len(code))
        shown.append(text)
    return "".join(shown)


def cell_text(value: Any) -> str:
    """A typed value as a person would read it: 2024, not 2024.0."""
    if value is None or type(value).__name__ == "NAType" or value != value:  # pandas' empty cells
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def harmless(text: str) -> str:
    """The text as a cell may show it: with ordinary line breaks, and with escapes for control characters."""
    return visible(OTHER_LINE_BREAK.sub("\n", text))


def guard_formula(text: str) -> str:
    """The text with an apostrophe before it if Excel would run it: CSV has no other way to say that it is text."""
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text


def escape_xlsx(text: str) -> str:
    return UNFIT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", harmless(text))


def unescape_xlsx(text: str) -> str:
    if "_x" not in text:
        return text
    units = XML_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)  # an emoji is two of them
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
