"""Summarize a file or a text. Settings that are not given come from the checkpoint.

unimo-sum predict --model_name_or_path checkpoints/model_best --predict_file articles.jsonl --output_path titles.txt
"""

from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum import settings
from unimo_sum.errors import UserError
from unimo_sum.settings import (
    CHECKED,
    UserPath,
    option,
    pick,
)


@dataclass(frozen=True, config=CHECKED)
class PredictSettings:
    """What to summarize"""

    predict_file: UserPath | None = option(None, "A file or folder of articles; - is stdin.")
    text: str | None = option(None, "One article. Its summary goes to stdout unless --output_path is given.")
    resume: bool = option(False, "Go on with a run into the same --output_path that did not end.")
    overwrite: bool = option(False, "Replace an --output_path that exists.")


SETTINGS = (
    settings.ModelSettings,
    settings.EndpointSettings,
    PredictSettings,
    settings.OutputSettings,
    settings.FileSettings,
    settings.SteeringColumns,
    settings.LengthSettings,
    settings.DecodingSettings,
    settings.BatchSizeSettings,
    settings.MetricSettings,
    settings.RuntimeSettings,
)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.data.reading import read_records
    from unimo_sum.prediction.job import Census, claimed_output, predict, predict_file

    job = pick(PredictSettings, given)
    if (job.predict_file is None) == (job.text is None):
        raise UserError("Give either --predict_file or --text.")
    to_stdout = "output_path" not in given and job.predict_file in (None, "-")
    output = "-" if to_stdout else pick(settings.OutputSettings, given).output_path
    with claimed_output(output, [job.predict_file, given.get("config")], job.overwrite):
        if job.predict_file is not None:
            predict_file(job.predict_file, output, given, job.resume)
        else:
            records = list(
                read_records(
                    [{"content": job.text}], settings.FileSettings(clean=pick(settings.FileSettings, given).clean)
                )
            )
            predict(records, Census.of(records), output, given, job.resume)
