"""One run of prediction, from the checks of its files to its report."""

import logging
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from unimo_sum.data.reading import read_records
from unimo_sum.data.records import Record
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.writing import check_writable
from unimo_sum.errors import UserError
from unimo_sum.metrics.settings import MetricSettings
from unimo_sum.model.folder import ModelFolder
from unimo_sum.prediction.journal import Journal
from unimo_sum.prediction.output import deliver
from unimo_sum.prediction.streaming import summarize_windows
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import check_output, claim_output, is_device, is_within
from unimo_sum.runtime.log import muted
from unimo_sum.settings import ModelSettings, RuntimeSettings, pick
from unimo_sum.summarizer import Plan, Summarizer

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
    for name in filter(None, inputs) if output.lower().endswith(".txt") else ():
        if is_within(output, name):
            raise UserError(f"--output_path {output} is among the articles in {name}. Give a path outside that folder.")


@contextmanager
def claimed_output(output: str, inputs: Sequence[str | None]) -> Iterator[None]:
    """Check an output, and keep other runs from it and from its journal. `predict` runs within this."""
    check_output_path(output, inputs)
    if is_file(output):
        check_output("The journal", output + JOURNAL_SUFFIX, inputs)
    with claim_output("--output_path", output) if is_file(output) and ranks.rank() == 0 else nullcontext():
        yield


def count_rows(path: str, files: FileSettings) -> int:
    """How many rows a file has. Reading it once first finds a broken one now, and not hours from now."""
    with muted("unimo_sum.data"):  # the second reading warns
        return sum(1 for _ in read_records(path, files, cleaned=False))


def read_counted(path: str, files: FileSettings, total: int) -> Iterator[Record]:
    """The file's records, and an error if it no longer has the `total` that were counted."""
    count, cause = 0, "Restore the file, and go on with --resume."
    try:
        for record in read_records(path, files):
            count += 1
            yield record
        if count >= total:
            return
    except UserError as error:  # as when it was cut within a row
        cause = str(error)
    raise UserError(f"{path} had {total} rows when the run began, but now only {count} can be read.\n{cause}")


def predict(records: Iterable[Record], total: int | None, output: str, given: Mapping[str, Any], resume: bool) -> None:
    check_writable(output, total or 0)
    runtime, unit = pick(RuntimeSettings, given), pick(MetricSettings, given).metric_unit
    folder = ModelFolder.open(pick(ModelSettings, given).model_name_or_path)
    plan = Plan.of({**folder.settings, **given}, folder.config)
    journal = None
    if is_file(output):
        check_output_path(output, folder.files)
        identity = {"model": folder.fingerprint()} | asdict(plan.lengths) | asdict(plan.decoding)
        journal = Journal(Path(output + JOURNAL_SUFFIX), identity)
        journal.check(resume)
    summarizer = Summarizer.open(folder, runtime, given)
    ranks.connect()

    remaining = iter(records)
    done = ranks.gather(journal.count() if journal else 0)[0]
    windows = summarize_windows(summarizer, remaining, total and total - done)
    if ranks.rank():
        deque(zip(range(done), remaining, strict=False), maxlen=0)
        deque(windows, maxlen=0)
        return
    if journal and done:
        logger.info("Resuming after %d rows.", done)
    results = chain(journal.replay(remaining), journal.record(windows)) if journal else chain.from_iterable(windows)
    report = deliver(results, output, plan, unit)
    if journal:
        journal.path.unlink(missing_ok=True)
        logger.info("Wrote %s", output)
    if report:
        print(report.text(), file=sys.stderr if output == "-" else sys.stdout)  # a pipe gets summaries alone
