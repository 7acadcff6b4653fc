"""The `<doc>` entries in which LCSTS and Sogou's news are distributed. Their text is not escaped, so it is not XML."""

import re
from collections.abc import Iterator

from unimo_sum.data.readers.streams import MAX_ROW, too_long
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError

DOC_START = re.compile(r"\s*<doc(?: id=\"?([^>\"]*)\"?)?>")
FIELD_TAG = re.compile(r"<(/?)(human_label|summary|short_text|url|docno|contenttitle|content)>")


def broken(name: str, line: int, tag: str) -> UserError:
    return UserError(f"{name}, line {line}: this entry lacks an end or a start for <{tag}>. Mend or remove it.")


def entry_fields(entry: str, name: str, line: int) -> dict[str, str]:
    """The entry's id, if it has one, and the text inside each of its tags."""
    if not (start := DOC_START.match(entry)):
        raise broken(name, line, "doc")
    fields, at = {} if start[1] is None else {"id": start[1]}, 0
    while tag := FIELD_TAG.search(entry, at):
        if tag[2] in fields:  # two entries have run together
            raise broken(name, line, "doc")
        if tag[1] or (end := entry.find(f"</{tag[2]}>", tag.end())) < 0:
            raise broken(name, line, tag[2])
        fields[tag[2]], at = entry[tag.end() : end].strip(), end + 1
    return fields


def entry_rows(pieces: Iterator[str], name: str) -> Rows:
    lines: list[str] = []
    first = size = 0
    for number, line in enumerate(pieces, 1):
        if not lines:
            first, size = number, 0
            if not line.strip():
                continue
        elif line.startswith(("<doc id=", "<doc>")):
            raise broken(name, first, "doc")
        lines.append(line)
        if (size := size + len(line)) > MAX_ROW:
            raise too_long(name, first)
        if line.rstrip().endswith("</doc>"):
            yield first, entry_fields("".join(lines), name, first)
            lines.clear()
    if lines:
        raise broken(name, first, "doc")
