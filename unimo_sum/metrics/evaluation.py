"""`unimo_sum.evaluate`, which `unimo-sum evaluate` calls."""

import os
import sys
from dataclasses import asdict, replace
from json import dumps
from pathlib import Path

from unimo_sum.data.readers.streams import display_name
from unimo_sum.data.writing import check_writable
from unimo_sum.errors import UserError
from unimo_sum.metrics.html_report import as_html
from unimo_sum.metrics.inputs import (
    Prediction,
    Texts,
    in_order_of,
    name_of,
    path_of,
    read_predictions,
    read_references,
    read_sources,
)
from unimo_sum.metrics.paddlenlp_style import check_counts
from unimo_sum.metrics.report import Report, build_report
from unimo_sum.runtime.atomic import atomic_path, check_output, refuse_existing
from unimo_sum.settings import FileSettings, MatchSettings, MetricSettings, pick, refuse_unknown


def evaluate(
    predictions: Texts,
    references: Texts,
    sources: Texts | None = None,
    *,
    baseline: Texts | None = None,
    json: str | os.PathLike[str] | None = None,
    html: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    **settings: object,
) -> Report:
    """The report on one summary a row: ROUGE, BLEU, and the faults that they miss.

    Each input is a path, a table (dicts, a DataFrame or a Dataset), or a list or Series with a value for each row:
    a text, a `Summary`, or a row's list of references. Without `sources`, those in the references' table are used.
    Keywords are named as the flags of `unimo-sum evaluate` are.
    """
    refuse_unknown(settings, MetricSettings, MatchSettings, FileSettings)
    files, unit = pick(FileSettings, settings), pick(MetricSettings, settings).metric_unit
    matching = pick(MatchSettings, settings)
    json, html = path_of(json), path_of(html)
    check_paths([path_of(data) for data in (predictions, references, sources, baseline)], json, html, overwrite)
    records = read_references(references, files)
    if not records:
        raise UserError(f"{name_of(references, 'references')} has no rows to score against.")
    if sources is not None:
        articles = read_sources(sources, files)
        check_counts(articles, records, "sources")
        records = [
            replace(record, source=article.source, raw_source=article.raw_source)
            for record, article in zip(records, articles, strict=True)
        ]

    def system(data: Texts, role: str) -> list[Prediction]:
        name = name_of(data, role)
        rows = read_predictions(data, name, files, records[0].origin)
        if len(rows) != len(records):
            raise UserError(
                f"{name} has {len(rows)} predictions, but {name_of(references, 'references')} has "
                f"{len(records)} rows. Give one prediction for each row, in order; an empty line counts as one."
            )
        return in_order_of(records, rows, name)

    ours = system(predictions, "predictions")
    flags = [row.finished for row in ours if row.finished is not None]
    report = build_report(
        [row.text for row in ours],
        [record.references for record in records],
        sources=[record.source for record in records],
        finished=flags if len(flags) == len(ours) else None,
        unit=unit,
        baseline=None if baseline is None else [row.text for row in system(baseline, "baseline")],
        **asdict(matching),
    )
    given = {"predictions": predictions, "references": references, "baseline": baseline}
    report = replace(report, files=short_names({role: path for role, data in given.items() if (path := path_of(data))}))
    if json:
        write(json, dumps(report.to_dict(), indent=2) + "\n")
    if html:
        write(html, as_html(report))
    return report


def short_names(paths: dict[str, str]) -> dict[str, str]:
    """Each file's name, with only as much of its folder as tells it from the others: the page gets passed around."""
    parts = {role: Path(path).absolute().parts for role, path in paths.items()}
    shown = {}
    for role, own in parts.items():
        depth = 1
        while any(other != own and other[-depth:] == own[-depth:] for other in parts.values()):
            depth += 1
        shown[role] = display_name(Path(*own[-depth:]).as_posix())
    return shown


def check_paths(inputs: list[str | None], json: str | None, html: str | None, overwrite: bool) -> None:
    if inputs.count("-") > 1:
        raise UserError("Only one input can be - (stdin). Give the others as files.")
    if json and html and Path(json).resolve() == Path(html).resolve():
        raise UserError(f"--json and --html are both {json}. Give each its own file.")
    for flag, output in (("--json", json), ("--html", html)):
        if output and output != "-":
            check_output(flag, output, inputs)
            refuse_existing(flag, output, overwrite)
            check_writable(output)


def write(path: str, text: str) -> None:
    if path == "-":
        sys.stdout.write(text)
        return
    with atomic_path(Path(path)) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
