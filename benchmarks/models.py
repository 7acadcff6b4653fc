"""Rows a second of each model's checkpoint, in Paddle and fp32: greedy, exactly 28 tokens.

python benchmarks/models.py scitldr/dev.jsonl

The chat models in SHAPES get random weights at their full size, and SmolLM2's tokenizer.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from common import measure, read_rows, serve_or, timed
from safetensors.numpy import save_file

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL = ["google-bert/bert-base-uncased", SMOL, "google/flan-t5-base", "facebook/bart-large-cnn"]
KEYS = "num_hidden_layers hidden_size intermediate_size num_attention_heads num_key_value_heads head_dim vocab_size"
SHAPES = {
    "baidu/ERNIE-4.5-0.3B-PT": ("ernie4_5", 18, 1024, 3072, 16, 2, 128, 103_424),
    "Qwen/Qwen2.5-0.5B-Instruct": ("qwen2", 24, 896, 4864, 14, 2, 64, 151_936),
    "Qwen/Qwen3-0.6B": ("qwen3", 28, 1024, 3072, 16, 8, 128, 151_936),
}


def write_random(folder, model_type, *shape):
    from unimo_sum.model.folder import ModelFolder

    for file in ModelFolder.open(SMOL).path.glob("*token*.json"):
        shutil.copy(file, folder)
    config = dict(zip(KEYS.split(), shape, strict=True)) | {"model_type": model_type, "tie_word_embeddings": True}
    Path(folder, "config.json").write_text(json.dumps(config | {"max_position_embeddings": 4096}))
    layers, hidden, wide, heads, key_heads, size, vocab = shape
    queries, keys = heads * size, key_heads * size
    dense = {"self_attn.q_proj": (queries, hidden), "self_attn.o_proj": (hidden, queries)}
    dense |= {"self_attn.k_proj": (keys, hidden), "self_attn.v_proj": (keys, hidden), "mlp.down_proj": (hidden, wide)}
    dense |= {"mlp.gate_proj": (wide, hidden), "mlp.up_proj": (wide, hidden)}
    layer = {f"{name}.weight": own for name, own in dense.items()}
    layer |= {f"{name}_layernorm.weight": hidden for name in ("input", "post_attention")}
    if model_type == "qwen2":
        layer |= {f"self_attn.{role}_proj.bias": dense[f"self_attn.{role}_proj"][0] for role in "qkv"}
    if model_type == "qwen3":
        layer |= {f"self_attn.{role}_norm.weight": size for role in "qk"}
    shapes = {f"model.layers.{index}.{name}": own for index in range(layers) for name, own in layer.items()}
    shapes |= {"model.embed_tokens.weight": (vocab, hidden), "model.norm.weight": hidden}
    pool = np.random.default_rng(0).normal(0, 0.02, 1_000_003).astype(ml_dtypes.bfloat16)
    save_file({name: np.resize(pool, own) for name, own in shapes.items()}, f"{folder}/model.safetensors")


def rate(name, texts):
    from unimo_sum import Summarizer
    from unimo_sum.model.folder import ModelFolder
    from unimo_sum.settings import RuntimeSettings

    settings = {"num_beams": 1, "min_dec_len": 28, "max_dec_len": 28}
    summarizer = Summarizer.open(ModelFolder.open(name), RuntimeSettings(), settings).fork()
    return {"rate": len(texts) / timed(lambda: summarizer.summarize(texts))[1]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON lines with content")
    parser.add_argument("--rows", type=int, default=8)
    args = parser.parse_args()
    texts = [row["content"] for row in read_rows(args.file, args.rows)]
    for name in [*SHAPES, *REAL]:
        with tempfile.TemporaryDirectory() as folder:
            if name in SHAPES:
                write_random(folder, *SHAPES[name])
            result = measure(__file__, rate, name=folder if name in SHAPES else name, texts=texts)
        print(f"{name:40}{result['rate']:6.2f} rows/s, {result['mib']} MiB", flush=True)


if __name__ == "__main__":
    serve_or(main, globals())
