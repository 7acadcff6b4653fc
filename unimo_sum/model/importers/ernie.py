"""ERNIE 1.0 and 3.0, as PaddleNLP or Transformers saves them: a BERT that may add a task's embedding to a token."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unimo_sum.errors import UserError
from unimo_sum.model.importers import BaiduModel, bert
from unimo_sum.model.weights import Weights, rename

DEFAULTS = bert.DEFAULTS
TOKEN_TYPES, TASK_TYPES = (f"unimo.embeddings.{kind}_type_embeddings.weight" for kind in ("token", "task"))


def ernie_3(size: str, layers: int, hidden: int, heads: int, tasks: int = 16) -> BaiduModel:
    config = {
        "model_type": "ernie",
        "vocab_size": 40000,
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": 4 * hidden,
        "num_attention_heads": heads,
        "max_position_embeddings": 2048,
        "type_vocab_size": 4,
        "use_task_id": True,
        "task_type_vocab_size": tasks,
    }
    return BaiduModel(f"ernie_3.0/ernie_3.0_{size}_zh.pdparams", f"ernie_3.0/ernie_3.0_{size}_zh_vocab.txt", config)


ERNIE_1 = BaiduModel(
    "ernie/ernie_v1_chn_base.pdparams",
    "ernie/vocab.txt",
    {
        "model_type": "ernie",
        "vocab_size": 18000,
        "hidden_act": "relu",
        "max_position_embeddings": 513,
        "type_vocab_size": 2,
    },
)
ON_BAIDU = {
    "ernie-1.0": ERNIE_1,
    "ernie-1.0-base-zh": ERNIE_1,
    "ernie-3.0-xbase-zh": ernie_3("xbase", layers=20, hidden=1024, heads=16),
    "ernie-3.0-base-zh": ernie_3("base", layers=12, hidden=768, heads=12, tasks=3),
    "ernie-3.0-medium-zh": ernie_3("medium", layers=6, hidden=768, heads=12),
    "ernie-3.0-mini-zh": ernie_3("mini", layers=6, hidden=384, heads=12),
    "ernie-3.0-micro-zh": ernie_3("micro", layers=4, hidden=384, heads=12),
    "ernie-3.0-nano-zh": ernie_3("nano", layers=4, hidden=312, heads=12),
}


def convert_weights(weights: Weights, values: Mapping[str, Any]) -> Weights:
    weights = bert.convert_weights(rename(weights, [(r"^ernie\.", "bert.")]), values)
    if values.get("use_task_id"):
        task = values.get("task_id", 0)
        try:
            # Every token has the same task, so its embedding can be part of each token type's.
            weights[TOKEN_TYPES] = np.add(weights[TOKEN_TYPES], weights.pop(TASK_TYPES)[int(task)], dtype=np.float32)
        except (LookupError, TypeError, ValueError) as error:
            raise UserError(
                f"The model's config.json sets use_task_id, but its weights have no embedding that fits task {task}. "
                "The files are not from the same model."
            ) from error
    return weights
