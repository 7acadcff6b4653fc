"""Fine-tune a model on articles and their titles.

unimo-sum train --config zh-cpu --train_file train.jsonl --save_dir checkpoints
"""

import logging
from collections import ChainMap
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.settings import DataSettings, OutputSettings, RunSettings, files_to_score, pick
from unimo_sum.training.settings import GROUPS

logger = logging.getLogger(__name__)
SETTINGS = GROUPS


def run(given: ChainMap[str, Any]) -> None:
    from unimo_sum.prediction.job import Census, claimed_output, predict
    from unimo_sum.training.dataset import read_split, spread
    from unimo_sum.training.run import train_and_explain

    data = pick(DataSettings, given)
    # As in PaddleNLP's example, --do_eval without --do_train only evaluates.
    implied = {
        "do_train": bool(data.train_file or data.dataset) and not pick(RunSettings, given).do_eval,
        "do_eval": bool(data.eval_file or data.eval_fraction),
    }
    run, output = pick(RunSettings, {**implied, **given}), pick(OutputSettings, given).output_path
    if run.do_train:
        # Training reads --config itself, to tell a recipe's values from the user's.
        flags = {**given.maps[0], "do_train": True, "do_eval": run.do_eval}
        result, closing = train_and_explain(None, None, flags.pop("config", None), (), flags)
        if result.report:
            print(result.report.text(), flush=True)
        logger.info("%s", closing)
    elif run.do_eval:
        files = files_to_score(given)
        with claimed_output(output, [*data.files, given.get("config")], run.overwrite):
            records = list(read_split("dev", data.eval_file, data.dataset, files, need_target=False))
            records = [records[row] for row in spread(len(records), run.max_eval_samples)]
            predict(records, Census.of(records), output, given, run.resume)
    else:
        raise UserError("There is nothing to do. Give --train_file to train, or --eval_file to evaluate.")
