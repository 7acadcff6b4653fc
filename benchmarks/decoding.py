"""Documents a second in decoding, side by side: 4 beams, exactly 20 tokens, each at its best batch size.

The model is a `zh-cpu` checkpoint. All but the last of our rows run its weights as `next_token`, with no copy head.

python benchmarks/decoding.py checkpoints/model_best lcsts/dev.jsonl --ct2_python other-env/bin/python

--peer_only leaves out all but the int8 export and CTranslate2. benchmarks/peers.py is for the other families.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import (
    BEAMS,
    RECIPE,
    TOKENS,
    dense_weights,
    gemm_rate,
    measure,
    read_rows,
    serve_or,
    start,
    stock_copy,
    timed,
)

AS_STOCK = {"whole_words": False, "close_brackets": False, "no_repeat_ngram_size": 0}


def best_of(sizes, rows, decode):
    decode(rows[:1], 1)
    runs = {size: timed(lambda size=size: decode(rows, size)) for size in sizes}
    size = min(runs, key=lambda size: runs[size][1])
    latency = np.median([timed(lambda row=row: decode([row], 1))[1] for row in rows[:5]])
    return {"batch": size, "rate": len(rows) / runs[size][1], "latency": latency, "ids": runs[size][0]}


def ours(folder, rows, sizes, **controls):
    from unimo_sum import Summarizer

    summarizer = Summarizer.from_pretrained(
        folder, device="cpu", num_beams=BEAMS, min_dec_len=TOKENS, max_dec_len=TOKENS, **AS_STOCK | controls
    )
    return best_of(
        sizes, rows, lambda texts, size: [each.text for each in summarizer.summarize(texts, batch_size=size)]
    )


def stock_decoder(folder):
    start()
    import paddle
    from paddlenlp.transformers import UNIMOLMHeadModel, UNIMOTokenizer

    from unimo_sum.utils import batchify_fn, convert_example

    model, tokenizer = UNIMOLMHeadModel.from_pretrained(folder), UNIMOTokenizer.from_pretrained(folder)
    model.eval()

    def decode(texts, size, **changes):
        settings = {"num_beams": BEAMS, "min_new_tokens": TOKENS, "max_new_tokens": TOKENS, "length_penalty": 1.2}
        for first in range(0, len(texts), size):
            examples = [
                convert_example({"content": text}, tokenizer, mode="test") for text in texts[first : first + size]
            ]
            names = ("input_ids", "token_type_ids", "position_ids", "attention_mask")
            inputs = dict(zip(names, map(paddle.to_tensor, batchify_fn(examples, 0, "test")), strict=True))
            ids, scores = model.generate(**inputs, decode_strategy="beam_search", use_cache=True, **settings | changes)
            yield from zip(ids.tolist(), scores.flatten().tolist(), strict=True)

    return decode


def stock(folder, rows, sizes):
    decode = stock_decoder(folder)
    return best_of(sizes, rows, lambda texts, size: [ids for ids, _ in decode(texts, size)])


def stock_first_summary(folder, rows):
    return {"ids": list(stock_decoder(folder)(rows, 1))}


def make_ctranslate2(folder):
    """It has no UNIMO, so this is a GPT-2 of the same shape, with random weights."""
    from ctranslate2.converters.transformers import GPT2Loader
    from transformers import GPT2Config, GPT2LMHeadModel

    config = json.loads(Path(folder, "config.json").read_text())
    shape = {
        "n_embd": config["hidden_size"],
        "n_layer": config["num_hidden_layers"],
        "n_head": config["num_attention_heads"],
    }
    spec = GPT2Loader().get_model_spec(
        GPT2LMHeadModel(GPT2Config(vocab_size=config["vocab_size"], activation_function="gelu", **shape))
    )
    spec.register_vocabulary(list(map(str, range(config["vocab_size"]))))
    spec.config.bos_token, spec.config.eos_token, spec.config.unk_token = "1", "2", "3"
    spec.validate()
    spec.optimize(quantization="int8")
    Path(folder, "ct2").mkdir()
    spec.save(f"{folder}/ct2")
    return {}


def ctranslate2(folder, prompts, sizes, workers, threads):
    import ctranslate2 as ct2

    generator = ct2.Generator(f"{folder}/ct2", compute_type="int8", inter_threads=workers, intra_threads=threads)

    def decode(rows, size):
        found = generator.generate_batch(
            [list(map(str, row)) for row in rows], max_batch_size=size, beam_size=BEAMS,
            min_length=TOKENS, max_length=TOKENS, include_prompt_in_result=False,
        )  # fmt: skip
        return [len(result.sequences[0]) for result in found]

    return best_of(sizes, prompts, decode)


def best_ctranslate2(python, folder, sources, threads):
    """Past a batch's shortest prompt it goes token by token, so all get the mean length."""
    length = round(np.mean([len(source.ids) + 1 for source in sources]))
    prompts = [np.resize(source.ids, length).tolist() for source in sources]
    measure(__file__, make_ctranslate2, python, folder=folder)
    shared = {"folder": folder, "prompts": prompts, "sizes": [8, 16, 32]}
    runs = [
        measure(__file__, ctranslate2, python, workers=workers, threads=threads // workers, **shared)
        | {"workers": workers}
        for workers in {1, threads}
    ]
    return max(runs, key=lambda run: run["rate"]) | {"latency": min(run["latency"] for run in runs)}


def leads(result, other):
    rate, latency = (result[name] / other[name] for name in ("rate", "latency"))
    return f"{rate:.2f}× its rate, one alone in {latency:.2f} of its time"


def command(*words):
    return timed(lambda: subprocess.run([sys.executable, "-m", "unimo_sum", *words], check=True, capture_output=True))[
        1
    ]


def main():
    from unimo_sum.postprocess.render import render
    from unimo_sum.text.tokenizer import Tokenizer
    from unimo_sum.text.tokenizer.source import read_source

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", help="JSON lines with content")
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--stock_rows", type=int, default=16, help="the first of those rows; stock is slow")
    parser.add_argument("--ct2_python", help="a Python with ctranslate2, transformers and torch")
    parser.add_argument("--peer_only", action="store_true")
    args = parser.parse_args()
    texts = [row["content"] for row in read_rows(args.file, args.rows)]
    with tempfile.TemporaryDirectory() as scratch:
        folder, fp32, int8 = (f"{scratch}/{name}" for name in ("model", "fp32", "int8"))
        slots = f"{scratch}/slots"
        config, machine = measure(__file__, stock_copy, name=args.model, folder=folder), measure(__file__, gemm_rate)
        command("export", "--model_name_or_path", folder, "--output_dir", int8, "--quantize", "int8")
        tokenizer = Tokenizer.from_pretrained(folder)
        sources = [read_source(text, tokenizer, 509) for text in texts]
        if args.peer_only:
            result = measure(__file__, ours, folder=int8, rows=texts, sizes=[16, 32])
            other = best_ctranslate2(args.ct2_python, folder, sources, machine["threads"])
            print(f"int8: {result['rate']:.2f} documents/s. Against CTranslate2: {leads(result, other)}")
            return
        command("export", "--model_name_or_path", folder, "--output_dir", fp32)
        command("export", "--model_name_or_path", args.model, "--output_dir", slots, "--quantize", "int8")
        flops = 2 * dense_weights(config) * np.mean([len(source.ids) + BEAMS * TOKENS for source in sources])
        print(f"GEMM: {machine['flops'] / 1e9:.0f} GFLOP/s on {machine['threads']} threads")

        def show(name, result, note=""):
            print(
                f"{name:18}{result['rate']:6.2f} documents/s at batch {result['batch']}, "
                f"{result['rate'] / base['rate']:5.2f}× stock; one alone {result['latency']:.2f} s; "
                f"{result['mib']} MiB; {note}",
                flush=True,
            )

        base = measure(__file__, stock, folder=folder, rows=texts[: args.stock_rows], sizes=[4, 16])
        wanted = [render(ids[:TOKENS], source) for ids, source in zip(base["ids"], sources, strict=False)]
        show("stock", base)
        results = {}
        for name, path in {"Paddle": folder, "ONNX fp32": fp32, "ONNX int8": int8}.items():
            result = results[name] = measure(__file__, ours, folder=path, rows=texts, sizes=[16, 32])
            same, share = sum(map(str.__eq__, result["ids"], wanted)), flops * result["rate"] / machine["flops"]
            show(name, result, f"{share:.0%} of GEMM; {same} of {len(wanted)} as stock's")
        results["int8, the recipe"] = measure(__file__, ours, folder=slots, rows=texts, sizes=[16, 32], **RECIPE)
        show("int8, the recipe", results["int8, the recipe"])
        if args.ct2_python:
            other = best_ctranslate2(args.ct2_python, folder, sources, machine["threads"])
            notes = (f"{name}: {leads(results[name], other)}" for name in results if "int8" in name)
            show(
                "CTranslate2 int8",
                other,
                f"{other['workers']} workers, lengths {set(other['ids'])}; {'; '.join(notes)}",
            )
        print(f"The int8 export: {sum(file.stat().st_size for file in Path(slots).iterdir()) / 1e6:.0f} MB")

        slow = timed(lambda: measure(__file__, stock_first_summary, folder=folder, rows=texts[:1]))[1]
        lengths = f"--num_beams {BEAMS} --min_dec_len {TOKENS} --max_dec_len {TOKENS}".split()
        quick = command("predict", "--model_name_or_path", int8, "--text", texts[0], *lengths)
        print(f"Process start to first summary: stock {slow:.1f} s, int8 {quick:.1f} s ({quick / slow:.0%})")
        long = ["".join(texts[first:] + texts[:first])[:1000] for first in range(8)]
        for name, path in {"Paddle": folder, "ONNX int8": int8}.items():
            result = measure(__file__, ours, folder=path, rows=long, sizes=[8])
            print(
                f"512-token sources, {name}: {result['rate']:.2f} documents/s at batch 8, {result['mib']} MiB",
                flush=True,
            )


if __name__ == "__main__":
    serve_or(main, globals())
