"""Tiny real models and short rows. PaddleNLP is not needed here: tests/stock.py has that oracle."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np

from unimo_sum.runtime.startup import import_paddle

ROOT = Path(__file__).parents[1]
TRAIN, DEV = ROOT / "data/train.jsonl", ROOT / "data/dev.jsonl"
SAVED = ROOT / "tests/model/transformers"  # a folder for each of these model types, with a byte-level tokenizer
DECODERS, ENCODER_DECODERS = ["llama", "qwen2", "qwen3", "ernie4_5"], ["bart", "pegasus", "t5", "mt5"]
ADAPTED = ["qwen3", "t5", "bart"]
STOCK_CONFIG = {
    "architectures": ["UNIMOLMHeadModel"],
    "model_type": "unimo",
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "hidden_act": "relu",
    "normalize_before": False,
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
    "max_position_embeddings": 513,
    "type_vocab_size": 4,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 3,
    "mask_token_id": 3,
}


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def short_rows(count):
    """Of different lengths, so that batches of them need padding."""
    return [
        {"content": row["content"][: 14 + 7 * (index % 5)], "title": row["title"][: 4 + index % 6]}
        for index, row in enumerate(rows_of(TRAIN)[:count])
    ]


def copy_adapter(model_type, folder):
    """An adapter that PEFT saved of one of the `ADAPTED` models."""
    file = Path(shutil.copytree(SAVED / f"{model_type}_adapter", folder, dirs_exist_ok=True), "adapter_config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"base_model_name_or_path": str(SAVED / model_type)}))
    return folder


def make_stock_folder(folder, *, spread=0.25, extra_text="", **changes):
    """Laid out as the official models are: pad 0, bos 1, eos 3, unk last, four token types."""
    text = (TRAIN.read_text(encoding="utf-8") + extra_text).lower()
    characters = sorted(set(text) - set("“” \n"))
    pieces = [f"##{character}" for character in characters if character.isascii() and character.isalnum()]
    words = ["rain", "delays", "the", "match", "smart", "hub", "##s"]
    tokens = list(dict.fromkeys(["[PAD]", "[CLS]", "[SEP]", "[MASK]", *characters, *pieces, *words, "[UNK]"]))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_text("".join(f"{token}\t{i}\n" for i, token in enumerate(tokens)), encoding="utf-8")
    marks = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "sep", "pad", "cls", "mask")}
    config = STOCK_CONFIG | {"vocab_size": len(tokens), "unk_token_id": len(tokens) - 1} | changes
    files = {
        "config.json": config,
        "special_tokens_map.json": marks,
        "tokenizer_config.json": {"do_lower_case": True, **marks, "tokenizer_class": "UNIMOTokenizer"},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=2))
    random, weights = np.random.default_rng(0), {}
    for name, shape in stock_shapes(config).items():
        is_gain = "norm" in name and name.endswith("weight")
        weights[name] = random.normal(is_gain, spread, shape).astype("float32")
    weights["lm_head.decoder_bias"][3] += 3  # so that summaries end
    weights["lm_head.decoder_weight"] = weights["unimo.embeddings.word_embeddings.weight"]
    (folder / "model_state.pdparams").write_bytes(pickle.dumps(weights, protocol=4))
    return folder


def stock_shapes(config):
    """The shapes of UNIMOLMHeadModel's parameters by name, in its order."""
    size, wide = config["hidden_size"], config["intermediate_size"]
    tables = {"word": "vocab_size", "position": "max_position_embeddings", "token_type": "type_vocab_size"}
    shapes = {f"unimo.embeddings.{name}_embeddings.weight": (config[key], size) for name, key in tables.items()}

    def add(name, *shape):
        shapes.update({f"{name}.weight": shape, f"{name}.bias": shape[-1:]})

    add("unimo.encoder_norm", size)
    for index in range(config["num_hidden_layers"]):
        layer = f"unimo.encoder.layers.{index}"
        for role in ("q", "k", "v", "out"):
            add(f"{layer}.self_attn.{role}_proj", size, size)
        add(f"{layer}.linear1", size, wide)
        add(f"{layer}.linear2", wide, size)
        add(f"{layer}.norm1", size)
        add(f"{layer}.norm2", size)
    shapes["lm_head.decoder_bias"] = (config["vocab_size"],)
    add("lm_head.transform", size, size)
    add("lm_head.layer_norm", size)
    return shapes


def __getattr__(name):
    """`from tests.tiny import paddle` starts Paddle as the product does, and only for the tests that ask."""
    if name != "paddle":
        raise AttributeError(name)
    import_paddle()
    import paddle

    return paddle
