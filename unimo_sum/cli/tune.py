"""Search the decoding settings on a dev file, and store the best in the model. Settings that you give stay fixed.

unimo-sum tune --model_name_or_path checkpoints/model_best --eval_file dev.jsonl
"""

from pathlib import Path
from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum import settings
from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, option, pick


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
    from unimo_sum.model.folder import SETTINGS_FILE, ModelFolder, write_settings
    from unimo_sum.prediction.tuning import as_flags, tune
    from unimo_sum.summarizer import Summarizer
    from unimo_sum.text.tokenizer import Tokenizer
    from unimo_sum.training.data import read_pairs, spread

    job, name = pick(TuneSettings, given), pick(settings.ModelSettings, given).model_name_or_path
    if not job.eval_file:
        raise UserError("Give --eval_file.")
    if not Path(name).expanduser().is_dir():
        raise UserError(
            f"There is no folder {name}. The settings are stored in the model, so give a checkpoint's folder."
        )
    pairs = read_pairs("dev", settings.DataSettings(eval_file=job.eval_file), pick(settings.FileSettings, given))
    records = [pairs.record(row) for row in spread(len(pairs), job.max_eval_samples)]
    folder = ModelFolder.open(name)
    if not folder.summarizes:
        raise UserError(f"{name} has not been trained to summarize. Fine-tune it first, with train.py.")
    summarizer = Summarizer.open(folder, pick(settings.RuntimeSettings, given), given)
    tokenizer = Tokenizer.from_pretrained(folder.path)
    title_tokens = [len(tokenizer.encode(record.references[0]).ids) for record in records]
    tuned = tune(summarizer, records, title_tokens, given, pick(settings.MetricSettings, given).metric_unit)
    write_settings(folder.path, summarizer.plan().lengths, tuned.settings)
    print(f"ROUGE-L on {len(records)} rows: {tuned.before:.2f} before, {tuned.after:.2f} after.")
    print(
        f"Stored in {folder.path / SETTINGS_FILE}: {as_flags(tuned.changes) or 'the same settings, as none did better'}"
    )
