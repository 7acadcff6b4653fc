"""UNIMO, as PaddleNLP and this project save it."""

from collections.abc import Mapping

from unimo_sum.model.importers import BaiduModel
from unimo_sum.model.weights import Weights, rename

DEFAULTS: dict[str, object] = {}
BASE: dict[str, object] = {"model_type": "unimo", "architectures": ["UNIMOLMHeadModel"]}
LARGE = BASE | {
    "vocab_size": 12800,
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "max_position_embeddings": 512,
    "unk_token_id": 12088,  # for PaddleNLP, should it be given the folder
}
TASKS = (
    "summary",
    "lcsts-new",
    "dureader_qg",
    "question-generation",
    "question-generation-full_domain",
    "question-generation-dureader_qg",
)
UNTUNED_UNIMO = ("unimo-text-1.0", "unimo-text-1.0-large")
ON_BAIDU = {
    name: BaiduModel(f"unimo/{name}.pdparams", "unimo/unimo-text-1.0-vocab.txt", BASE)
    for name in ("unimo-text-1.0", *(f"unimo-text-1.0-{task}" for task in TASKS))
} | {
    "unimo-text-1.0-large": BaiduModel(
        "unimo/unimo-text-1.0-large.pdparams", "unimo/unimo-text-1.0-large-vocab.txt", LARGE
    )
}


def convert_weights(weights: Weights, values: Mapping[str, object]) -> Weights:
    return rename(weights, [(r"^(?=embeddings|encoder)", "unimo.")])
