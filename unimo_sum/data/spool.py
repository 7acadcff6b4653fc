"""Training pairs in memory-mapped Arrow: random access to a file of any size, in little memory."""

import hashlib
import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from unimo_sum.data.records import Record

SCHEMA = pa.schema(
    {
        "content": pa.string(),
        "title": pa.string(),
        "more": pa.list_(pa.string()),
        "number": pa.int64(),
        "task": pa.string(),
    }
)
BATCH_CHARS = 1 << 20
PAGES_KEPT = 1024  # rows read between two releases of the mapped pages


@dataclass
class Store:
    """The spooled rows, shared by every selection of them."""

    memory: mmap.mmap
    batches: list[pa.RecordBatch]
    starts: np.ndarray  # each batch's first row, then the count of rows
    lengths: np.ndarray
    reads: int = 0

    def release(self) -> None:
        """Drop the pages read so far, which would count as this process's memory. The system's cache keeps them."""
        self.reads = 0
        if hasattr(mmap, "MADV_DONTNEED"):
            self.memory.madvise(mmap.MADV_DONTNEED)

    def locate(self, row: int) -> tuple[pa.RecordBatch, int]:
        self.reads += 1
        if self.reads > PAGES_KEPT:
            self.release()
        batch = int(self.starts.searchsorted(row, "right")) - 1
        return self.batches[batch], int(row - self.starts[batch])


@dataclass(frozen=True, eq=False)
class Pairs:
    store: Store = field(repr=False)
    rows: np.ndarray = field(repr=False)  # positions in the store
    skipped: int  # rows left out for lacking a source or a title
    fingerprint: str  # of the sources and titles in order, whatever format they came in

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, str]:
        batch, at = self.store.locate(self.rows[index])
        pair, task = {"content": batch[0][at].as_py(), "title": batch[1][at].as_py()}, batch[4][at].as_py()
        return pair | {"task": task} if task else pair

    def record(self, index: int) -> Record:
        batch, at = self.store.locate(self.rows[index])
        source, title, more, number, task = (column[at].as_py() for column in batch.columns)
        row = {"content": source, "title": title} | ({"references": [title, *more]} if more else {})
        return Record(source, (title, *(more or ())), row, number, task=task)

    def char_lengths(self) -> np.ndarray:
        """Characters of each source and its title together."""
        return self.store.lengths[self.rows]

    def select(self, indices: Sequence[int] | np.ndarray) -> "Pairs":
        chosen = np.asarray(indices, np.int64)
        fingerprint = hashlib.sha256(self.fingerprint.encode() + chosen.tobytes()).hexdigest()
        return replace(self, rows=self.rows[chosen], fingerprint=fingerprint)

    def by_task(self) -> dict[str, np.ndarray]:
        """The indices of each task's rows. Without --tasks, the one task has no name."""
        tasks = np.empty(len(self), object)
        for indices, names in self.scan("task"):
            tasks[indices] = names
        return {task: np.flatnonzero(tasks == task) for task in dict.fromkeys(tasks)}

    def scan(self, column: str) -> Iterator[tuple[np.ndarray, list[str]]]:
        """Every "content", "title" or "task", fast: batches of indices and their texts, in the order of the file."""
        order = np.argsort(self.rows, kind="stable")
        bounds = self.rows[order].searchsorted(self.store.starts)
        for place, batch in enumerate(self.store.batches):
            indices = order[bounds[place] : bounds[place + 1]]
            if len(indices):
                texts = batch[column].to_pylist()
                yield indices, [texts[at] for at in (self.rows[indices] - self.store.starts[place]).tolist()]
                self.store.release()


def spool(records: Iterable[Record]) -> Pairs:
    """Store the records that have both a source and a title, and count the others."""
    skipped, digest, lengths = 0, hashlib.sha256(), [np.zeros(0, np.int32)]

    def batches() -> Iterator[tuple[list[str], list[str], list[tuple[str, ...] | None], list[int], list[str]]]:
        nonlocal skipped
        remaining = iter(records)
        while True:
            sources, titles, more, numbers, tasks, size = [], [], [], [], [], 0
            for record in remaining:
                if not (record.source and record.references):
                    skipped += 1
                    continue
                sources.append(record.source)
                titles.append(record.references[0])
                more.append(record.references[1:] or None)
                numbers.append(record.number)
                tasks.append(record.task)
                if (size := size + len(record.source) + len(record.references[0])) > BATCH_CHARS:
                    break
            if not sources:
                return
            yield sources, titles, more, numbers, tasks

    # The file has no name, so the system frees it however the process ends.
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, SCHEMA) as writer:
            for columns in batches():
                batch = pa.record_batch(list(columns), schema=SCHEMA)
                writer.write_batch(batch)
                for texts in batch.columns[:2]:
                    _, offsets, characters = texts.buffers()
                    digest.update(offsets)
                    digest.update(characters)
                lengths.append(np.add(*(np.fromiter(map(len, texts), np.int32) for texts in columns[:2])))
        file.flush()
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    starts = np.cumsum([len(part) for part in lengths])
    store = Store(memory, list(pa.ipc.open_stream(pa.py_buffer(memory))), starts, np.concatenate(lengths))
    store.release()
    return Pairs(store, np.arange(starts[-1]), skipped, digest.hexdigest())
