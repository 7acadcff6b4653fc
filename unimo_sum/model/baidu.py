"""The models that are fetched from Baidu's hub, by PaddleNLP's names for them."""

from typing import NamedTuple


class BaiduModel(NamedTuple):
    weights: str  # the two files' paths on the hub
    vocabulary: str
    config: dict[str, object]  # the hub has no config.json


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
UNIMO: dict[str, object] = {"model_type": "unimo", "architectures": ["UNIMOLMHeadModel"]}
UNIMO_LARGE = UNIMO | {
    "vocab_size": 12800,
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
    "max_position_embeddings": 512,
    "unk_token_id": 12088,  # for PaddleNLP, should it be given the folder
}
UNIMO_TASKS = (
    "summary",
    "lcsts-new",
    "dureader_qg",
    "question-generation",
    "question-generation-full_domain",
    "question-generation-dureader_qg",
)
ON_BAIDU = {
    **{
        name: BaiduModel(f"unimo/{name}.pdparams", "unimo/unimo-text-1.0-vocab.txt", UNIMO)
        for name in ("unimo-text-1.0", *(f"unimo-text-1.0-{task}" for task in UNIMO_TASKS))
    },
    "unimo-text-1.0-large": BaiduModel(
        "unimo/unimo-text-1.0-large.pdparams", "unimo/unimo-text-1.0-large-vocab.txt", UNIMO_LARGE
    ),
    "ernie-1.0": ERNIE_1,
    "ernie-1.0-base-zh": ERNIE_1,
    "ernie-3.0-xbase-zh": ernie_3("xbase", layers=20, hidden=1024, heads=16),
    "ernie-3.0-base-zh": ernie_3("base", layers=12, hidden=768, heads=12, tasks=3),
    "ernie-3.0-medium-zh": ernie_3("medium", layers=6, hidden=768, heads=12),
    "ernie-3.0-mini-zh": ernie_3("mini", layers=6, hidden=384, heads=12),
    "ernie-3.0-micro-zh": ernie_3("micro", layers=4, hidden=384, heads=12),
    "ernie-3.0-nano-zh": ernie_3("nano", layers=4, hidden=312, heads=12),
}
