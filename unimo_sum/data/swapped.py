"""Noticing that the wrong column is read as the article: the sources are shorter than their titles."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from unimo_sum.data.fields import field_flag, longest_column
from unimo_sum.data.records import Record
from unimo_sum.errors import UserError

ROWS_JUDGED = 200  # of each file
SHORTER_ROWS, SHORTER_BY = 0.8, 0.75  # a task whose two sides are about as long is no mistake


def swapped_columns(records: Sequence[Record]) -> str | None:
    """A message that names the likely columns, if these records of one file have sources shorter than their titles."""
    lengths = [(len(row.source), len(row.references[0])) for row in records if row.source and row.references]
    sources, titles = sum(source for source, _ in lengths), sum(title for _, title in lengths)
    shorter = sum(source < title for source, title in lengths)
    origin = records[0].origin if records else None
    if not (origin and origin.source and shorter >= SHORTER_ROWS * len(lengths) and sources < SHORTER_BY * titles):
        return None
    rows = [record.row for record in records]
    source, title = origin.source, next(record.origin.targets[0] for record in records if record.references)
    longest = longest_column(rows) or title
    likely = field_flag("source", longest), field_flag("target", source if longest == title else title)
    return (
        f"{origin.name}: the sources ({source}, about {sources / len(lengths):.0f} characters) are shorter than "
        f"their titles ({title}, about {titles / len(lengths):.0f}).\nThe columns are probably {' '.join(likely)}"
    )


def refuse_swapped(records: Iterable[Record]) -> Iterator[Record]:
    """The same records, unless a file's first ones have sources shorter than their titles."""
    for _, of_one_file in groupby(records, lambda record: record.origin.name):
        head = list(islice(of_one_file, ROWS_JUDGED))
        if message := swapped_columns(head):
            raise UserError(message)
        yield from head
        yield from of_one_file  # noqa: B031  # it goes on after the head
