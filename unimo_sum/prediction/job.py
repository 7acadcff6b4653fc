"""One run of prediction, from the checks of its files to its report."""

import hashlib
import logging
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from unimo_sum.data.articles import steered
from unimo_sum.data.columns import refuse_swapped
from unimo_sum.data.readers.streams import suffix_of
from unimo_sum.data.reading import read_records
from unimo_sum.data.records import Record
from unimo_sum.data.writing import check_writable, fitting_a_sheet
from unimo_sum.errors import UserError
from unimo_sum.prediction.journal import Journal
from unimo_sum.prediction.output import deliver, workbook_columns
from unimo_sum.prediction.streaming import summarize_chunks
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import check_output, claim_output, is_device, is_within, refuse_existing
from unimo_sum.runtime.log import muted
from unimo_sum.runtime.progress import with_progress
from unimo_sum.settings import (
    DecodingSettings,
    FileSettings,
    MetricSettings,
    ModelSettings,
    SteeringColumns,
    files_to_score,
    pick,
)
from unimo_sum.summarizer import Summarizer, Summary

logger = logging.getLogger(__name__)
JOURNAL_SUFFIX = ".partial"


def is_file(path: str) -> bool:
    """Whether it names something on disk, and not a pipe or a device."""
    return path != "-" and not is_device(Path(path))


def check_output_path(output: str, inputs: Sequence[str | Path | None]) -> None:
    if output == "-":
        return
    check_output("--output_path", output, inputs)
    check_writable(output)
    for name in filter(None, inputs):
        if output.lower().endswith(".txt") and is_within(output, name):
            raise UserError(f"--output_path {output} is among the articles in {name}. Give a path outside that folder.")


@contextmanager
def claimed_output(output: str, inputs: Sequence[str | None], overwrite: bool) -> Iterator[None]:
    """Check an output, and keep other runs from it and from its journal. `predict` runs within this."""
    check_output_path(output, inputs)
    if not is_file(output) or ranks.rank() > 0:
        yield
        return
    check_output("The journal", output + JOURNAL_SUFFIX, inputs)
    with claim_output("--output_path", output):
        refuse_existing("--output_path", output, overwrite)
        yield


class Census(NamedTuple):
    """What a first pass knows of the rows."""

    total: int
    fingerprint: str

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Census":
        total, digest = 0, hashlib.sha256()
        for record in with_progress("Checking rows", records):
            total += 1
            digest.update(record.as_given() + b"\xff")
        return cls(total, digest.hexdigest())


def checked_records(path: str, files: FileSettings, output: str, given: Mapping[str, Any]) -> Iterator[Record]:
    """A file's records, unless they are not articles, or the output could not hold them."""
    records = steered(refuse_swapped(read_records(path, files)), pick(SteeringColumns, given))
    if suffix_of(output) != ".xlsx":
        return records
    added = workbook_columns(Summary(), [], pick(DecodingSettings, given).num_candidates, chinese=False)
    return fitting_a_sheet(records, len(added))


def predict_file(path: str, output: str, given: Mapping[str, Any], resume: bool) -> None:
    """Summarize a file or a pipe. A file is read through first, to find a broken row now and not hours from now."""
    files = files_to_score(given)
    records = checked_records(path, files, output, given)
    if is_file(path):
        with muted("unimo_sum.data"):  # the second reading warns
            census = Census.of(checked_records(path, replace(files, clean=False), output, given))
        predict(all_of(records, path, census.total), census, output, given, resume)
    elif ranks.world_size() > 1:
        raise UserError("Several ranks cannot share a pipe. Give --predict_file a file.")
    else:
        predict(records, None, output, given, resume)


def all_of(records: Iterable[Record], path: str, total: int) -> Iterator[Record]:
    """The records, and an error if the file no longer has the `total` that were counted."""
    count, cause = 0, "Restore the file, and go on with --resume."
    try:
        for record in records:
            count += 1
            yield record
        if count >= total:
            return
    except UserError as error:  # as when it was cut within a row
        cause = str(error)
    raise UserError(f"{path} had {total} rows when the run began, but now only {count} can be read.\n{cause}")


def predict(
    records: Iterable[Record], census: Census | None, output: str, given: Mapping[str, Any], resume: bool
) -> None:
    summarizer = Summarizer.of(given)
    plan, folder = summarizer.plan(), summarizer.folder
    model = folder.fingerprint() if folder else pick(ModelSettings, given).model_name_or_path
    identity = {"model": model, "clean": plan.clean} | asdict(plan.lengths) | asdict(plan.decoding)
    ranks.agree({"the rows": census, "batch_size": plan.batch_size} | identity)
    journal = None
    if is_file(output) and ranks.rank() == 0:
        check_output_path(output, folder.files if folder else ())
        journal = Journal(Path(output + JOURNAL_SUFFIX), identity)
        journal.check(resume)
    summarizer = summarizer.fork()

    remaining = iter(records)
    done = ranks.of_first(journal.count() if journal else 0)
    chunks = summarize_chunks(summarizer, remaining, census.total - done if census else None)
    if ranks.rank():
        deque(zip(range(done), remaining, strict=False), maxlen=0)
        deque(chunks, maxlen=0)
        return
    if journal and done:
        logger.info("Resuming after %d rows.", done)
    results = chain(journal.replay(remaining), journal.record(chunks)) if journal else chain.from_iterable(chunks)
    report = deliver(results, output, plan, pick(MetricSettings, given).metric_unit)
    if journal:
        journal.path.unlink(missing_ok=True)
        logger.info("Wrote %s", output)
    if summarizer.usage:
        logger.info("%s", summarizer.usage)
    if report:
        print(report.text(), file=sys.stderr if output == "-" else sys.stdout)  # a pipe gets summaries alone
