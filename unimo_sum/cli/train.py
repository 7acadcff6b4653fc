"""Fine-tune a model on articles and their titles.

python -m paddle.distributed.launch train.py --config zh-cpu --train_file train.jsonl --save_dir checkpoints
"""

from typing import Any

from unimo_sum import settings
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError
from unimo_sum.metrics.settings import MetricSettings
from unimo_sum.settings import pick

SETTINGS = (
    settings.ModelSettings,
    settings.DataSettings,
    settings.RunSettings,
    settings.OutputSettings,
    FileSettings,
    settings.NetworkSettings,
    settings.VocabularySettings,
    settings.LengthSettings,
    settings.BatchSizeSettings,
    settings.BatchSettings,
    settings.OptimizerSettings,
    settings.DecodingSettings,
    MetricSettings,
    settings.RuntimeSettings,
)


def run(given: dict[str, Any]) -> None:
    from unimo_sum.prediction.job import check_output_path, predict
    from unimo_sum.training.data import read_split, spread
    from unimo_sum.training.job import train

    run, data = pick(settings.RunSettings, given), pick(settings.DataSettings, given)
    output = pick(settings.OutputSettings, given).output_path
    if not (run.do_train or run.do_eval):
        raise UserError("There is nothing to do. Give --do_train, --do_eval or both.")
    if run.do_eval or data.eval_fraction:
        check_output_path(output, [data.train_file, data.eval_file])
    if run.do_train:
        train(given)
    else:
        records = list(read_split("dev", data, pick(FileSettings, given), need_target=False))
        records = [records[row] for row in spread(len(records), run.max_eval_samples)]
        predict(records, len(records), output, given, run.resume)
