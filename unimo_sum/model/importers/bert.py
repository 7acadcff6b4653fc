"""BERT, as Transformers or PaddleNLP saves it. Chinese RoBERTa-wwm and MacBERT are BERTs too."""

import logging
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from unimo_sum.model.importers import TIED_DECODER, BaiduModel
from unimo_sum.model.weights import Weights, rename

logger = logging.getLogger(__name__)
DEFAULTS = {
    "vocab_size": 30522,
    "hidden_size": 768,
    "hidden_act": "gelu",
    "max_position_embeddings": 512,
    "type_vocab_size": 2,
}
ON_BAIDU: dict[str, BaiduModel] = {}
PYTORCH_LINEAR = re.compile(r"\.(query|key|value|dense)\.weight$")  # [out, in], where Paddle's is [in, out]
NAMES = [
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


def new_head(hidden_size: int, vocab_size: int) -> Weights:
    """A masked-LM head that starts by scoring each token by its embedding's likeness to the hidden state."""
    return {
        "lm_head.transform.weight": np.eye(hidden_size, dtype=np.float32),
        "lm_head.transform.bias": np.zeros(hidden_size, np.float32),
        "lm_head.layer_norm.weight": np.ones(hidden_size, np.float32),
        "lm_head.layer_norm.bias": np.zeros(hidden_size, np.float32),
        "lm_head.decoder_bias": np.zeros(vocab_size, np.float32),
    }


def convert_weights(weights: Weights, values: Mapping[str, Any]) -> Weights:
    weights = rename(
        {name: array.T if PYTORCH_LINEAR.search(name) else array for name, array in weights.items()}, NAMES
    )
    if not any(name.startswith("lm_head") for name in weights):
        logger.warning("This model was saved without its masked-LM head. A new one starts untrained: train for longer.")
        weights |= new_head(int(values["hidden_size"]), int(values["vocab_size"]))
    return weights
