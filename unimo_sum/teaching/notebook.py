"""teacher.jsonl: every reply of a teacher, kept as it arrives, so that none is paid for twice.

Its `content` and `title` make it a training file too. Lines are only ever added.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from unimo_sum import migrations
from unimo_sum.errors import UserError
from unimo_sum.runtime.atomic import writing

NOTEBOOK_FILE = "teacher.jsonl"


@dataclass(frozen=True)
class Entry:
    content: str
    title: str  # empty if the reply is not to be learnt
    left_out: str  # why not, and then the reply
    reply: str
    teacher: str  # its name
    found_at: str  # its endpoint's address, or its folder's checksum; empty for a hub's model
    asked: dict[str, Any]  # the instruction and the controls that were given
    seconds: float  # since the reply before it


ENTRY = TypeAdapter(Entry)


def key_of(article: str) -> str:
    return hashlib.blake2b(article.encode(errors="replace"), digest_size=12).hexdigest()


def read_entries(file: Path) -> Iterator[Entry]:
    """The entries of the file, if there is one, but for a last line that a kill has cut short."""
    if not file.exists():
        return
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    stored = json.loads(line)
                    entry = ENTRY.validate_python(stored)
                    migrations.unstamped(stored, file)
                    yield entry
            except (ValueError, RecursionError) as error:
                if line.endswith(b"\n") or isinstance(error, ValidationError) or not line.startswith(b"{"):
                    raise UserError(
                        f"{file}, line {number}: this is not a teacher's reply. Delete the line or, if the file is "
                        "your own, give another --save_dir."
                    ) from None


@contextmanager
def adding_to(file: Path) -> Iterator[Callable[[Entry], None]]:
    """A function that adds an entry, which no kill of this process can then lose."""

    def add(entry: Entry) -> None:
        line = json.dumps(asdict(entry) | migrations.stamped({}), ensure_ascii=False)
        with writing(file):
            lines.write(line.encode(errors="replace") + b"\n")
            lines.flush()

    with writing(file):
        lines = file.open("a+b")
    with lines:
        end_last_line(lines)
        yield add
        os.fsync(lines.fileno())


def end_last_line(lines: Any) -> None:
    """Drop a last line that was cut short. One that only lacks its line break, as after an edit, gets it."""
    lines.seek(0)
    last = b""
    for last in lines:  # noqa: B007
        pass
    if last and not last.endswith(b"\n"):
        try:
            json.loads(last)
            lines.write(b"\n")
        except ValueError:
            lines.truncate(lines.tell() - len(last))
