"""The summaries of a run that has not ended yet, kept beside its output so that it can be resumed."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unimo_sum.data.records import Record
from unimo_sum.errors import UserError
from unimo_sum.prediction.streaming import Result
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.summarizer import Summary

FORMAT_VERSION = 1


def checksum(record: Record) -> int:
    return zlib.crc32((record.raw_source or record.source).encode(errors="replace"))


@dataclass(frozen=True)
class Journal:
    """JSON lines: a header, then one line a window. A last line that was cut short does not count."""

    path: Path
    identity: dict[str, Any]  # the model and the settings

    @property
    def afresh(self) -> str:
        return f"Delete {self.path} to start afresh."

    def lines(self) -> Iterator[bytes]:
        if self.path.exists():
            with self.path.open("rb") as file:
                yield from (line for line in file if line.endswith(b"\n"))

    def check(self, resume: bool) -> None:
        for line in self.lines():
            if not resume:
                raise UserError(f"An earlier run into this output did not end. Add --resume to go on.\n{self.afresh}")
            header = json.loads(line)
            if header.pop("format_version") != FORMAT_VERSION:
                raise UserError(f"{self.path} was written by a newer unimo-sum. Upgrade it. {self.afresh}")
            current = json.loads(json.dumps(self.identity))
            if changed := [name for name, value in header.items() if current.get(name) != value]:
                raise UserError(f"The run to resume had another {', '.join(changed)}. Give the same.\n{self.afresh}")
            return

    def count(self) -> int:
        return sum(len(json.loads(line)) for number, line in enumerate(self.lines()) if number)

    def replay(self, records: Iterator[Record]) -> Iterator[Result]:
        """Take from `records` the rows that are done."""
        for number, line in enumerate(self.lines()):
            for source, summary in json.loads(line) if number else ():
                record = next(records, None)
                if record is None or checksum(record) != source:
                    raise UserError(f"The input has changed since the run to resume. Give the same.\n{self.afresh}")
                yield record, Summary.of(summary)

    def record(self, windows: Iterable[list[Result]]) -> Iterator[Result]:
        size = sum(map(len, self.lines()))
        for window in windows:
            if not size:
                with atomic_path(self.path) as scratch:
                    size = scratch.write_text(json.dumps({"format_version": FORMAT_VERSION} | self.identity) + "\n")
            line = json.dumps([(checksum(record), asdict(summary)) for record, summary in window]) + "\n"
            with self.path.open("ab") as file:
                file.truncate(size)
                size += file.write(line.encode())
                file.flush()
                os.fsync(file.fileno())
            yield from window
