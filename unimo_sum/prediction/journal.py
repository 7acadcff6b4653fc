"""The summaries of a run that has not ended yet, kept beside its output so that it can be resumed."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from unimo_sum import migrations
from unimo_sum.data.records import Record
from unimo_sum.errors import UserError
from unimo_sum.prediction.streaming import Result
from unimo_sum.runtime.atomic import atomic_path, writing
from unimo_sum.summarizer import Summary

CHUNK = TypeAdapter(list[tuple[int, Summary]])  # each row's checksum, and its summary


def checksum(record: Record) -> int:
    return zlib.crc32(record.as_given())


def sealed(content: bytes) -> bytes:
    return b"%b\t%d\n" % (content, zlib.crc32(content))


@dataclass(frozen=True)
class Journal:
    """A JSON header, then one line a chunk. From a line that is cut short or damaged on, the work is done again."""

    path: Path
    identity: dict[str, Any]  # the model and the settings

    @property
    def afresh(self) -> str:
        return f"Delete {self.path} to start afresh."

    def lines(self) -> Iterator[bytes]:
        if self.path.exists():
            with self.path.open("rb") as file:
                yield from (line for line in file if line.endswith(b"\n"))

    def chunks(self) -> Iterator[tuple[int, list[tuple[int, Summary]]]]:
        """Each whole chunk's size in bytes, and its rows."""
        for line in islice(self.lines(), 1, None):
            content = line.removesuffix(b"\n").partition(b"\t")[0]
            if migrations.journal_line(line) != sealed(content):
                return
            try:
                rows = CHUNK.validate_python(json.loads(content))
            except (ValueError, RecursionError):
                return
            yield len(line), rows

    def check(self, resume: bool) -> None:
        if not resume and self.path.exists() and self.path.stat().st_size:
            raise UserError(f"An earlier run into this output did not end. Add --resume to go on.\n{self.afresh}")
        if (line := next(self.lines(), None)) is None:
            return
        try:
            header = migrations.journal_header(json.loads(line), self.path)
        except UserError as error:
            raise UserError(f"{error} {self.afresh}") from None
        except (ValueError, RecursionError, TypeError):
            raise UserError(f"The record of the run to resume is damaged. {self.afresh}") from None
        current = json.loads(json.dumps(self.identity))
        if changed := [name for name, value in header.items() if current.get(name) != value]:
            raise UserError(f"The run to resume had another {', '.join(changed)}. Give the same.\n{self.afresh}")

    def count(self) -> int:
        return sum(len(rows) for _, rows in self.chunks())

    def replay(self, records: Iterator[Record]) -> Iterator[Result]:
        """Take from `records` the rows that are done."""
        for _, rows in self.chunks():
            for source, summary in rows:
                record = next(records, None)
                if record is None or checksum(record) != source:
                    raise UserError(f"The input has changed since the run to resume. Give the same.\n{self.afresh}")
                yield record, summary

    def record(self, chunks: Iterable[list[Result]]) -> Iterator[Result]:
        """The chunks' results, each chunk on disk before the first of its own is given."""
        size = len(next(self.lines(), b"")) + sum(size for size, _ in self.chunks())
        for chunk in chunks:
            if not size:
                header = json.dumps(migrations.stamped(self.identity))
                with atomic_path(self.path) as scratch:
                    size = scratch.write_bytes(f"{header}\n".encode())
            rows = json.dumps([(checksum(record), asdict(summary)) for record, summary in chunk])
            with writing(self.path), self.path.open("ab") as file:
                file.truncate(size)
                size += file.write(sealed(rows.encode()))
                file.flush()
                os.fsync(file.fileno())
            yield from chunk
