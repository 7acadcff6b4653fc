"""Checkpoints of BERT's shape, under the names and in the shapes of PaddleNLP's UNIMOLMHeadModel."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unimo_sum.errors import UserError
from unimo_sum.model.config import read_values
from unimo_sum.model.weights import Weights, read_weights, rename

logger = logging.getLogger(__name__)

WORD_EMBEDDINGS, TIED_DECODER = "unimo.embeddings.word_embeddings.weight", "lm_head.decoder_weight"
TOKEN_TYPES, TASK_TYPES = (f"unimo.embeddings.{kind}_type_embeddings.weight" for kind in ("token", "task"))
BERT_DEFAULTS = {  # for what the config.json of a BERT or an ERNIE leaves out
    "vocab_size": 30522,
    "hidden_size": 768,
    "hidden_act": "gelu",
    "max_position_embeddings": 512,
    "type_vocab_size": 2,
}
PYTORCH_LINEAR = re.compile(r"\.(query|key|value|dense)\.weight$")  # [out, in], where Paddle's is [in, out]
BERT_NAMES = [
    (r"^(bert\.)?(?=embeddings|encoder)", "unimo."),
    (r"embeddings\.(LayerNorm|layer_norm)", "encoder_norm"),
    (r"^cls\.predictions\.(decoder[._])?bias", "lm_head.decoder_bias"),
    (r"^cls\.predictions\.decoder[._]weight", TIED_DECODER),
    (r"^cls\.predictions", "lm_head"),
    # From here on, PaddleNLP's names are UNIMO's already.
    (r"encoder\.layer\.", "encoder.layers."),
    (r"attention\.self\.(q|k|v)[a-z]+", r"self_attn.\1_proj"),
    (r"attention\.output\.dense", "self_attn.out_proj"),
    (r"attention\.output\.LayerNorm", "norm1"),
    (r"intermediate\.dense", "linear1"),
    (r"output\.dense", "linear2"),
    (r"output\.LayerNorm", "norm2"),
    (r"transform\.dense", "transform"),
    (r"transform\.LayerNorm", "layer_norm"),
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
]


def with_defaults(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values of a config.json, and those that it may leave out where they differ from UNIMO's."""
    return dict(values) if values["model_type"] == "unimo" else {**BERT_DEFAULTS, **values}


def import_weights(folder: Path) -> Weights:
    """The folder's tensors, under the names of UNIMO's parameters."""
    values = with_defaults(read_values(folder))
    convert = {"unimo": from_unimo, "bert": from_bert, "ernie": from_ernie}[values["model_type"]]
    weights = convert(read_weights(folder), values)
    if TIED_DECODER in weights:  # a file may keep either one of two tied tensors
        weights.setdefault(WORD_EMBEDDINGS, weights.pop(TIED_DECODER))
    return weights


def from_unimo(weights: Weights, values: Mapping[str, Any]) -> Weights:
    return rename(weights, [(r"^(?=embeddings|encoder)", "unimo.")])


def from_bert(weights: Weights, values: Mapping[str, Any]) -> Weights:
    """As Transformers or PaddleNLP saves it. Chinese RoBERTa-wwm and MacBERT are BERTs too."""
    weights = rename(
        {name: array.T if PYTORCH_LINEAR.search(name) else array for name, array in weights.items()}, BERT_NAMES
    )
    if not any(name.startswith("lm_head") for name in weights):
        logger.warning("This model was saved without its masked-LM head. A new one starts untrained: train for longer.")
        weights |= new_head(int(values["hidden_size"]), int(values["vocab_size"]))
    return weights


def from_ernie(weights: Weights, values: Mapping[str, Any]) -> Weights:
    """ERNIE 1.0 and 3.0 are BERTs that may add a task's embedding to a token."""
    weights = from_bert(rename(weights, [(r"^ernie\.", "bert.")]), values)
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


def new_head(hidden_size: int, vocab_size: int) -> Weights:
    """A masked-LM head that starts by scoring each token by its embedding's likeness to the hidden state."""
    return {
        "lm_head.transform.weight": np.eye(hidden_size, dtype=np.float32),
        "lm_head.transform.bias": np.zeros(hidden_size, np.float32),
        "lm_head.layer_norm.weight": np.ones(hidden_size, np.float32),
        "lm_head.layer_norm.bias": np.zeros(hidden_size, np.float32),
        "lm_head.decoder_bias": np.zeros(vocab_size, np.float32),
    }
