"""Tiny real models, made and run by stock PaddleNLP, which is the oracle for ours."""

import json
from pathlib import Path

import numpy as np

from unimo_sum.runtime.startup import import_paddle, quietly

import_paddle()
with quietly():
    import paddle
    from paddlenlp.transformers import UNIMOConfig, UNIMOLMHeadModel, UNIMOTokenizer
    from paddlenlp.utils.log import logger

logger.disable()
ROOT = Path(__file__).parents[1]
TRAIN, DEV = ROOT / "data/train.jsonl", ROOT / "data/dev.jsonl"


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


def make_stock_folder(folder, *, spread=0.25, extra_text="", **changes):
    """Laid out as the official models are: pad 0, bos 1, eos 3, unk last, four token types."""
    text = (TRAIN.read_text(encoding="utf-8") + extra_text).lower()
    characters = sorted(set(text) - set("“” \n"))
    pieces = [f"##{character}" for character in characters if character.isascii() and character.isalnum()]
    words = ["rain", "delays", "the", "match", "smart", "hub", "##s"]
    tokens = list(dict.fromkeys(["[PAD]", "[CLS]", "[SEP]", "[MASK]", *characters, *pieces, *words, "[UNK]"]))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_text("".join(f"{token}\t{i}\n" for i, token in enumerate(tokens)), encoding="utf-8")
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    model = UNIMOLMHeadModel(UNIMOConfig(vocab_size=len(tokens), unk_token_id=len(tokens) - 1, **shape | changes))
    random = np.random.default_rng(0)
    for name, parameter in model.named_parameters():
        is_gain = "norm" in name and name.endswith("weight")
        parameter.set_value(random.normal(is_gain, spread, parameter.shape).astype("float32"))
    model.lm_head.decoder_bias.set_value(
        model.lm_head.decoder_bias.numpy() + np.eye(len(tokens), dtype="float32")[3] * 3
    )
    model.save_pretrained(str(folder))
    UNIMOTokenizer(str(folder / "vocab.txt")).save_pretrained(str(folder))
    return folder


def load_stock(folder):
    model = UNIMOLMHeadModel.from_pretrained(str(folder))
    model.eval()
    return model, UNIMOTokenizer.from_pretrained(str(folder))


def stock_generate(model, arrays, **settings):
    ids, types, positions, mask = map(paddle.to_tensor, arrays)
    return model.generate(
        input_ids=ids, token_type_ids=types, position_ids=positions, attention_mask=mask, use_cache=True, **settings
    )
