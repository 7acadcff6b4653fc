"""Training pairs in memory-mapped Arrow: random access to a file of any size, in little memory."""

import hashlib
import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from unimo_sum.data.records import Record
from unimo_sum.data.tags import has_tag, without_picture_tags, without_stray_tags
from unimo_sum.runtime.progress import with_progress

SCHEMA = pa.schema(
    {
        "content": pa.string(),
        "title": pa.string(),  # less its picture tags
        "references": pa.list_(pa.string()),  # as they are scored against, unless that is the title alone
        "number": pa.int64(),
    }
)
BATCH_CHARS, BATCH_ROWS = 1 << 20, 1 << 16
PAGES_KEPT = 1024  # rows read between two releases of the mapped pages


@dataclass
class Store:
    """The spooled rows, shared by every selection of them."""

    memory: mmap.mmap
    batches: list[pa.RecordBatch]
    starts: np.ndarray  # each batch's first row, then the count of rows
    lengths: np.ndarray
    tasks: list[str]
    task_ids: np.ndarray  # each row's place in `tasks`
    tags_are_style: bool  # most titles have one, so they are to be learnt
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
    fingerprint: str  # of all the sources and titles that were read, before any cleaning or selection

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, str]:
        batch, at = self.store.locate(self.rows[index])
        source, title, task = batch[0][at].as_py(), batch[1][at].as_py(), self.task(index)
        pair = {"content": source, "title": title if self.store.tags_are_style else without_stray_tags(title, source)}
        return pair | {"task": task} if task else pair

    def task(self, index: int) -> str:
        return self.store.tasks[self.store.task_ids[self.rows[index]]]

    def record(self, index: int) -> Record:
        batch, at = self.store.locate(self.rows[index])
        source, title, references, number = (column[at].as_py() for column in batch.columns)
        references = references or [title]
        row = {"content": source, "title": references[0]} | ({"references": references} if references[1:] else {})
        return Record(source, tuple(references), row, number, task=self.task(index))

    def char_lengths(self) -> np.ndarray:
        """Characters of each source and its title together."""
        return self.store.lengths[self.rows]

    def select(self, indices: Sequence[int] | np.ndarray) -> "Pairs":
        return replace(self, rows=self.rows[np.asarray(indices, np.int64)])

    def by_task(self) -> dict[str, np.ndarray]:
        """The indices of each task's rows. Without --tasks, the one task has no name."""
        ids = self.store.task_ids[self.rows]
        indices = {task: np.flatnonzero(ids == place) for place, task in enumerate(self.store.tasks)}
        return {task: rows for task, rows in indices.items() if len(rows)}

    def scan(self, column: str) -> Iterator[tuple[np.ndarray, list[str]]]:
        """Every "content" or "title", fast: batches of indices and their texts, in the order of the file."""
        order = np.argsort(self.rows, kind="stable")
        bounds = self.rows[order].searchsorted(self.store.starts)
        for place, batch in enumerate(self.store.batches):
            indices = order[bounds[place] : bounds[place + 1]]
            if len(indices):
                texts = batch[column].to_pylist()
                yield indices, [texts[at] for at in (self.rows[indices] - self.store.starts[place]).tolist()]
                self.store.release()


def batches_of(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        if (size := size + sum(map(len, as_written(record)))) > BATCH_CHARS or len(batch) == BATCH_ROWS:
            yield batch
            batch, size = [], 0
    yield batch


def as_written(record: Record) -> tuple[str, str]:
    """The source and the title before cleaning, or two empty texts if the row lacks one."""
    source, title = record.raw_source or record.source, record.raw_title or next(iter(record.references), "")
    return (source, title) if source and title else ("", "")


def spool(records: Iterable[Record]) -> Pairs:
    """Store the records that have both a source and a title, and count the others."""
    skipped, tagged, digest, lengths, task_ids = 0, 0, hashlib.sha256(), [], []
    tasks: dict[str, int] = {}
    # The file has no name, so the system frees it however the process ends.
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, SCHEMA) as writer:
            for batch in batches_of(with_progress("Reading rows", records)):
                for texts in zip(*filter(all, map(as_written, batch)), strict=True):
                    _, offsets, characters = pa.array(texts, pa.string()).buffers()
                    digest.update(offsets)
                    digest.update(characters)
                kept = [record for record in batch if record.source and record.references]
                skipped += len(batch) - len(kept)
                sources = [record.source for record in kept]
                titles = [without_picture_tags(record.references[0]) for record in kept]
                tagged += sum(map(has_tag, titles))
                others = [
                    None if row.references == (title,) else row.references
                    for row, title in zip(kept, titles, strict=True)
                ]
                writer.write_batch(pa.record_batch([sources, titles, others, [row.number for row in kept]], SCHEMA))
                lengths.append(np.add(*(np.fromiter(map(len, texts), np.int32) for texts in (sources, titles))))
                task_ids.append(np.array([tasks.setdefault(row.task, len(tasks)) for row in kept], np.int16))
        file.flush()
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    starts = np.cumsum([0, *map(len, lengths)])
    batches = list(pa.ipc.open_stream(pa.py_buffer(memory)))
    store = Store(
        memory, batches, starts, np.concatenate(lengths), list(tasks), np.concatenate(task_ids), 2 * tagged > starts[-1]
    )
    store.release()
    return Pairs(store, np.arange(starts[-1]), skipped, digest.hexdigest())
