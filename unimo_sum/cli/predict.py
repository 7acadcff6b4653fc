"""Summarize a file or a text. Settings that are not given come from the checkpoint.

unimo-sum predict --model_name_or_path checkpoints/model_best --predict_file articles.jsonl --output_path titles.txt
"""

from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum import settings
from unimo_sum.data.settings import FileSettings, files_to_score
from unimo_sum.errors import UserError
from unimo_sum.metrics.settings import MetricSettings
from unimo_sum.settings import CHECKED, UserPath, option, pick


@dataclass(frozen=True, config=CHECKED)
class PredictSettings:
    """What to summarize"""

    predict_file: UserPath | None = option(None, "A file or folder of articles; - is stdin.")
    text: str | None = option(None, "One article. Its summary goes to stdout unless --output_path is given.")
    resume: bool = option(False, "Go on with a run into the same --output_path that did not end.")


SETTINGS = (
    settings.ModelSettings,
    PredictSettings,
    settings.OutputSettings,
    FileSettings,
    settings.LengthSettings,
    settings.DecodingSettings,
    settings.BatchSizeSettings,
    MetricSettings,
    settings.RuntimeSettings,
)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.data.reading import read_records
    from unimo_sum.data.records import Record
    from unimo_sum.prediction.job import claimed_output, count_rows, is_file, predict, read_counted
    from unimo_sum.runtime.ranks import world_size
    from unimo_sum.text.cleaning import clean

    job, files = pick(PredictSettings, given), files_to_score(given)
    if (job.predict_file is None) == (job.text is None):
        raise UserError("Give either --predict_file or --text.")
    to_stdout = "output_path" not in given and job.predict_file in (None, "-")
    output = "-" if to_stdout else pick(settings.OutputSettings, given).output_path
    with claimed_output(output, [job.predict_file, given.get("config")]):
        if job.predict_file is None:
            predict([Record(clean(job.text or ""), (), {"content": job.text}, 1)], 1, output, given, job.resume)
        elif is_file(job.predict_file):
            total = count_rows(job.predict_file, files)
            predict(read_counted(job.predict_file, files, total), total, output, given, job.resume)
        elif world_size() > 1:
            raise UserError("Several ranks cannot share a pipe. Give --predict_file a file.")
        else:
            predict(read_records(job.predict_file, files), None, output, given, job.resume)
