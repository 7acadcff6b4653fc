"""Fine-tune a model on articles and their titles.

python -m paddle.distributed.launch train.py --config zh-cpu --train_file train.jsonl --save_dir checkpoints
"""

from collections import ChainMap
from typing import Any

from unimo_sum.data.settings import files_to_score
from unimo_sum.errors import UserError
from unimo_sum.settings import DataSettings, OutputSettings, RunSettings, pick
from unimo_sum.training.settings import GROUPS

SETTINGS = GROUPS


def run(given: ChainMap[str, Any]) -> None:
    from unimo_sum.prediction.job import claimed_output, predict
    from unimo_sum.training.dataset import read_split, spread
    from unimo_sum.training.run import train

    run, output = pick(RunSettings, given), pick(OutputSettings, given).output_path
    if run.do_train:
        # `train` reads --config itself, to tell a recipe's values from the user's.
        flags: dict[str, Any] = {**given.maps[0], "do_eval": run.do_eval, "output_path": output}
        train(**flags)
    elif run.do_eval:
        data, files = pick(DataSettings, given), files_to_score(given)
        with claimed_output(output, [*data.files, given.get("config")]):
            records = list(read_split("dev", data.eval_file, data.dataset, files, need_target=False))
            records = [records[row] for row in spread(len(records), run.max_eval_samples)]
            predict(records, len(records), output, given, run.resume)
    else:
        raise UserError("There is nothing to do. Give --do_train, --do_eval or both.")
