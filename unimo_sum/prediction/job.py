"""One run of prediction, from the checks of its files to its report."""

import logging
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from unimo_sum.data.records import Record
from unimo_sum.data.writing import check_writable
from unimo_sum.metrics.settings import MetricSettings
from unimo_sum.model.folder import ModelFolder, is_model_file
from unimo_sum.prediction.journal import Journal
from unimo_sum.prediction.output import deliver
from unimo_sum.prediction.streaming import summarize_windows
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import check_output, remove_leftovers
from unimo_sum.settings import ModelSettings, RuntimeSettings, pick
from unimo_sum.summarizer import Plan, Summarizer

logger = logging.getLogger(__name__)


def check_output_path(output: str, inputs: Iterable[str | None]) -> None:
    if output != "-":
        check_output("--output_path", output, inputs)
        check_writable(output)


def predict(records: Iterable[Record], total: int | None, output: str, given: Mapping[str, Any], resume: bool) -> None:
    check_writable(output, total or 0)
    runtime, unit = pick(RuntimeSettings, given), pick(MetricSettings, given).metric_unit
    folder = ModelFolder.open(pick(ModelSettings, given).model_name_or_path)
    plan = Plan.of({**folder.settings, **given}, folder.config)
    journal = None
    if output != "-" and (Path(output).is_file() or not Path(output).exists()):
        check_output("--output_path", output, [str(file) for file in folder.path.iterdir() if is_model_file(file)])
        identity = {"model": folder.fingerprint()} | asdict(plan.lengths) | asdict(plan.decoding)
        journal = Journal(Path(f"{output}.partial"), identity)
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
        remove_leftovers(Path(output).resolve().parent, Path(output).resolve().name)
    results = chain(journal.replay(remaining), journal.record(windows)) if journal else chain.from_iterable(windows)
    report = deliver(results, output, plan, unit)
    if journal:
        journal.path.unlink(missing_ok=True)
        logger.info("Wrote %s", output)
    if report:
        print(report.text(), file=sys.stderr if output == "-" else sys.stdout)  # a pipe gets summaries alone
