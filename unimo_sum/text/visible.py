"""Users' text as it may be shown in a terminal, a cell or a report, where some characters would act as commands."""

import re

# Tabs and line breaks are layout. Joiners and the plain direction marks are spelling, in emoji and in Arabic.
CONTROLS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
DIRECTION_OVERRIDES = "\u202a-\u202e\u2066-\u2069"
UNWRITABLE = "\ud800-\udfff\ufffe\uffff"  # in UTF-8, or in a workbook's XML
SURROGATE = re.compile("[\ud800-\udfff]")
UNSEEN = re.compile(f"[{CONTROLS}{DIRECTION_OVERRIDES}{UNWRITABLE}]|\r(?!\n)")


def visible(text: str) -> str:
    r"""The text with each character that a display would obey, and not show, written as an escape: `\x1b`, `\u202e`."""
    return UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def abridged(text: str, most: int) -> str:
    """At most so many characters, and an ellipsis if there were more."""
    return text if len(text) <= most else text[:most] + "…"


def without_surrogates(text: str) -> str:
    """The text with U+FFFD for each half of a character, such as half an emoji, which cannot be encoded."""
    return SURROGATE.sub("\ufffd", text)
