"""Search the decoding settings on a dev file, and store the best in the model. Settings that you give stay fixed.

unimo-sum tune --model_name_or_path checkpoints/model_best --eval_file dev.jsonl
"""

from pathlib import Path
from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum import settings
from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, files_to_score, option, pick


@dataclass(frozen=True, config=CHECKED)
class TuneSettings:
    """What to tune on"""

    eval_file: str | None = option(None, "Articles and titles that the model was not trained on.")
    max_eval_samples: int = option(300, "Use this many rows, spread over the file.", ge=1)


SETTINGS = (
    settings.ModelSettings,
    TuneSettings,
    settings.FileSettings,
    settings.LengthSettings,
    settings.DecodingSettings,
    settings.BatchSizeSettings,
    settings.MetricSettings,
    settings.RuntimeSettings,
)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.model.folder import ModelFolder
    from unimo_sum.prediction.tuning import tune
    from unimo_sum.training.dataset import read_pairs, spread

    job, name = pick(TuneSettings, given), pick(settings.ModelSettings, given).model_name_or_path
    if not job.eval_file:
        raise UserError("Give --eval_file.")
    if not Path(name).expanduser().is_dir():
        raise UserError(
            f"There is no folder {name}. The settings are stored in the model, so give a checkpoint's folder."
        )
    pairs = read_pairs("dev", job.eval_file, None, files_to_score(given)).pairs
    records = [pairs.record(row) for row in spread(len(pairs), job.max_eval_samples)]
    folder = ModelFolder.open(name)
    if not folder.summarizes:
        raise UserError(f"{name} has not been trained to summarize. Fine-tune it first, with `unimo-sum train`.")
    first, best = tune(folder, records, given, fixed=given)
    print(f"ROUGE-L on {len(records)} rows: {first.rouge_l:.2f} before, {best.rouge_l:.2f} after.")
