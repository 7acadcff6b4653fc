"""`unimo_sum.evaluate`, which `unimo-sum evaluate` calls."""

import os
import sys
from dataclasses import asdict, replace
from json import dumps
from pathlib import Path

from unimo_sum.data.readers.streams import display_name
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.writing import check_writable
from unimo_sum.errors import UserError
from unimo_sum.metrics.html_report import as_html
from unimo_sum.metrics.inputs import Texts, name_of, path_of, read_references, read_sources, read_system
from unimo_sum.metrics.report import Report, build_report
from unimo_sum.metrics.settings import MatchSettings, MetricSettings
from unimo_sum.runtime.atomic import atomic_path, check_output
from unimo_sum.settings import names, pick


def evaluate(
    predictions: Texts,
    references: Texts,
    sources: Texts | None = None,
    *,
    baseline: Texts | None = None,
    json: str | os.PathLike[str] | None = None,
    html: str | os.PathLike[str] | None = None,
    **settings: object,
) -> Report:
    """The report on one summary a row: ROUGE, BLEU, and the faults that they miss.

    Each input is a path, a table (dicts, a DataFrame or a Dataset), or a list or Series with a value for each row:
    a text, a `Summary`, or a row's list of references. Without `sources`, those in the references' table are used.
    Keywords are named as the flags of `unimo-sum evaluate` are.
    """
    if unknown := settings.keys() - {
        name for group in (MetricSettings, MatchSettings, FileSettings) for name in names(group)
    }:
        raise TypeError(f"There is no setting {', '.join(sorted(unknown))}.")
    files, unit = pick(FileSettings, settings), pick(MetricSettings, settings).metric_unit
    matching = pick(MatchSettings, settings)
    json, html = path_of(json), path_of(html)
    check_paths([path_of(data) for data in (predictions, references, sources, baseline)], json, html)
    records = read_references(references, files)

    def system(data: Texts, role: str) -> tuple[list[str], list[bool] | None]:
        texts, finished = read_system(data, files)
        if len(texts) != len(records):
            raise UserError(
                f"{name_of(data, role)} has {len(texts)} predictions, but {name_of(references, '`references`')} has "
                f"{len(records)} rows. Give one prediction for each row, in order; an empty line counts as one."
            )
        return texts, finished

    texts, finished = system(predictions, "`predictions`")
    report = build_report(
        texts,
        [record.references for record in records],
        sources=[record.source for record in records] if sources is None else read_sources(sources, files),
        finished=finished,
        unit=unit,
        baseline=None if baseline is None else system(baseline, "`baseline`")[0],
        **asdict(matching),
    )
    # Names without their folders, since the page gets passed around.
    given = {"predictions": predictions, "references": references, "baseline": baseline}
    paths = {role: path for role, data in given.items() if (path := path_of(data))}
    report = replace(report, files={role: Path(display_name(path)).name for role, path in paths.items()})
    if json:
        write(json, dumps(report.to_dict(), indent=2) + "\n")
    if html:
        write(html, as_html(report))
    return report


def check_paths(inputs: list[str | None], json: str | None, html: str | None) -> None:
    if inputs.count("-") > 1:
        raise UserError("Only one input can be - (stdin). Give the others as files.")
    if json and html and Path(json).resolve() == Path(html).resolve():
        raise UserError(f"--json and --html are both {json}. Give each its own file.")
    for flag, output in (("--json", json), ("--html", html)):
        if output and output != "-":
            check_output(flag, output, inputs)
            check_writable(output)


def write(path: str, text: str) -> None:
    if path == "-":
        sys.stdout.write(text)
        return
    with atomic_path(Path(path)) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
