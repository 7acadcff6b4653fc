"""Score summaries against references.

unimo-sum evaluate --predictions predict.txt --references dev.jsonl --html report.html
"""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError
from unimo_sum.metrics.settings import MetricSettings
from unimo_sum.runtime.atomic import atomic_path, check_output
from unimo_sum.settings import CHECKED, option, pick


@dataclass(frozen=True, config=CHECKED)
class EvaluateSettings:
    """What to score"""

    predictions: str | None = option(None, "One summary a line, or a file with a `prediction` column; - is stdin.")
    references: str | None = option(None, "A data file with the same rows, or one reference a line; - is stdin.")
    baseline: str | None = option(None, "Another system's predictions, to compare with by a paired test.")
    json: str | None = option(None, "Also write the figures to this file; - is stdout, in place of the text.")
    html: str | None = option(None, "Also write a page with plots and example rows to this file.")


SETTINGS = (EvaluateSettings, MetricSettings, FileSettings)
FLAG_VALUES = {"true": True, "1": True, "false": False, "0": False}


def run(given: dict[str, Any]) -> None:
    from unimo_sum.data.reading import read_records
    from unimo_sum.data.streams import display_name
    from unimo_sum.metrics.report import build_report

    job, files = pick(EvaluateSettings, given), pick(FileSettings, given)
    unit = pick(MetricSettings, given).metric_unit
    if not job.predictions or not job.references:
        raise UserError("Give --predictions and --references. A table that has both may be named twice.")
    check_paths(job)

    records = list(read_records(job.references, files, need_source=False, need_target=True))
    report = build_report(
        read_system(job.predictions, files, len(records), job.references),
        [record.references for record in records],
        sources=[record.source for record in records],
        finished=read_finished(job.predictions, files),
        unit=unit,
        baseline=read_system(job.baseline, files, len(records), job.references) if job.baseline else None,
    )
    if job.json:
        write(job.json, json.dumps(report.as_dict(), indent=2) + "\n")
    if job.html:
        from unimo_sum.metrics.page import as_html

        # Names without their folders, since the page gets passed around.
        ours, wanted = (Path(display_name(path)).name for path in (job.predictions, job.references))
        write(job.html, as_html(report, f"{ours} against {wanted}"))
    if "-" not in (job.json, job.html):
        print(report.text())


def check_paths(job: EvaluateSettings) -> None:
    from unimo_sum.data.writing import check_writable

    inputs = [job.predictions, job.references, job.baseline]
    if inputs.count("-") > 1:
        raise UserError("Only one input can be - (stdin). Give the others as files.")
    if job.json and job.html and Path(job.json).resolve() == Path(job.html).resolve():
        raise UserError(f"--json and --html are both {job.json}. Give each its own file.")
    for flag, output in (("--json", job.json), ("--html", job.html)):
        if output and output != "-":
            check_output(flag, output, inputs)
            check_writable(output)


def read_system(path: str, files: FileSettings, rows: int, references: str) -> list[str]:
    from unimo_sum.data.reading import read_predictions
    from unimo_sum.data.streams import display_name

    predictions = read_predictions(path, files)
    if len(predictions) != rows:
        raise UserError(
            f"{display_name(path)} has {len(predictions)} predictions, but {display_name(references)} has {rows} rows. "
            "Give one prediction for each row, in order; an empty line counts as one."
        )
    return predictions


def read_finished(path: str, files: FileSettings) -> list[bool] | None:
    """The `finished` column that predict writes, if every row has it."""
    from unimo_sum.data.fields import PREDICTION
    from unimo_sum.data.formats import STRUCTURED, read_rows
    from unimo_sum.data.streams import suffix_of

    if suffix_of(path) not in STRUCTURED or not Path(path).is_file():  # a pipe cannot be read again
        return None
    flags = []
    for _, row in read_rows(path, FileSettings(source_field=PREDICTION, sheet=files.sheet), PREDICTION):
        if (flag := FLAG_VALUES.get(str(row.get("finished")).strip().lower())) is None:
            return None
        flags.append(flag)
    return flags


def write(path: str, text: str) -> None:
    if path == "-":
        sys.stdout.write(text)
        return
    with atomic_path(Path(path)) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
