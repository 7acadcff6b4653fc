"""Checkpoints of BERT's shape, as UNIMO's weights.

An importer is a module of this package, named after the `model_type` in its config.json. It has:

- `DEFAULTS`: the values that its config.json may leave out, where they differ from UNIMO's;
- `ON_BAIDU`: those of its models that are fetched from Baidu's hub, by PaddleNLP's names for them;
- `convert_weights(weights, values)`: the tensors under the names and in the layout of PaddleNLP's UNIMOLMHeadModel,
  given those of the file and the values of config.json.
"""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import NamedTuple

from unimo_sum.model.config import read_values
from unimo_sum.model.weights import Weights, read_weights

WORD_EMBEDDINGS, TIED_DECODER = "unimo.embeddings.word_embeddings.weight", "lm_head.decoder_weight"


class BaiduModel(NamedTuple):
    weights: str  # the two files' paths on the hub
    vocabulary: str
    config: dict[str, object]  # the hub has no config.json


def importer(model_type: str) -> ModuleType:
    return import_module(f"{__name__}.{model_type}")


def baidu_models() -> dict[str, BaiduModel]:
    return {name: model for each in iter_modules(__path__) for name, model in importer(each.name).ON_BAIDU.items()}


def import_weights(folder: Path) -> Weights:
    """The folder's tensors, under the names of UNIMO's parameters."""
    values = read_values(folder)
    own = importer(values["model_type"])
    weights = own.convert_weights(read_weights(folder), own.DEFAULTS | values)
    if TIED_DECODER in weights:  # a file may keep either one of two tied tensors
        weights.setdefault(WORD_EMBEDDINGS, weights.pop(TIED_DECODER))
    return weights
