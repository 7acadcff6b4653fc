"""Score summaries against references.

unimo-sum evaluate --predictions predict.txt --references dev.jsonl --html report.html
"""

from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, FileSettings, MatchSettings, MetricSettings, names, option, pick


@dataclass(frozen=True, config=CHECKED)
class EvaluateSettings:
    """What to score"""

    predictions: str | None = option(None, "One summary a line, or a file with a `prediction` column; - is stdin.")
    references: str | None = option(None, "A data file with the same rows, or one reference a line; - is stdin.")
    baseline: str | None = option(None, "Another system's predictions, to compare with by a paired test.")
    json: str | None = option(None, "Also write the figures to this file; - is stdout, in place of the text.")
    html: str | None = option(None, "Also write a page with plots and example rows to this file.")
    overwrite: bool = option(False, "Replace a --json or --html file that exists.")


SETTINGS = (EvaluateSettings, MetricSettings, MatchSettings, FileSettings)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.metrics.evaluation import evaluate

    job = pick(EvaluateSettings, given)
    if not job.predictions or not job.references:
        raise UserError("Give --predictions and --references. A table that has both may be named twice.")
    settings = {name: given[name] for name in names(MetricSettings, MatchSettings, FileSettings) if name in given}
    report = evaluate(
        job.predictions,
        job.references,
        baseline=job.baseline or None,
        json=job.json,
        html=job.html,
        overwrite=job.overwrite,
        **settings,
    )
    if "-" not in (job.json, job.html):
        print(report)
