"""Rows a second in training, side by side on the same batches, the optimizer included.

UNIMO, with all layers trained, dropout 0.1 and no copy head, against stock PaddleNLP and PyTorch:
python benchmarks/training.py lcsts/train.jsonl csl/train.jsonl --torch_python other-env/bin/python

A chat model with LoRA of rank 16 on every dense layer, against Transformers with PEFT:
python benchmarks/training.py scitldr/train.jsonl --lora --batch_size 4 --torch_python other-env/bin/python \\
    --model HuggingFaceTB/SmolLM2-135M-Instruct
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from common import dense_weights, gemm_rate, measure, read_rows, serve_or, start, stock_copy, timed

IGNORED = -100  # PyTorch's label for a place that has none


def pace(step, batches):
    """The first step allocates, and is not counted."""
    step(batches[0])
    return {"seconds": timed(lambda: [step(batch) for batch in batches[1:]])[1]}


def row_batches(file, steps, size):
    rows = read_rows(file, size * (steps + 1))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def ours(folder, file, steps, size):
    threads = start()
    from unimo_sum.batching.batch import Batch, batchify_fn
    from unimo_sum.batching.formats.base import convert_example
    from unimo_sum.model.folder import ModelFolder
    from unimo_sum.settings import BatchSettings, OptimizerSettings
    from unimo_sum.text.tokenizer import Tokenizer
    from unimo_sum.training.step import Stepper

    tokenizer = Tokenizer.from_pretrained(folder)
    stepper = Stepper(ModelFolder.open(folder).load(), OptimizerSettings(), threads)
    features = [[convert_example(row, tokenizer, 512, 30) for row in rows] for rows in row_batches(file, steps, size)]
    for index, examples in enumerate(features):  # the same batches, for the other systems
        np.savez(f"{folder}/batch_{index}.npz", *batchify_fn(examples, 0, "train"))

    def step(examples):
        stepper.step([Batch.of(batchify_fn(examples, 0, "train", settings=BatchSettings()))], [1], 5e-5)

    result = pace(step, features)
    return result | {"tokens": sum(example["seq_len"] for examples in features[1:] for example in examples)}


def saved_batches(folder, steps):
    return [list(np.load(f"{folder}/batch_{index}.npz").values()) for index in range(steps + 1)]


def stock(folder, steps):
    start()
    import paddle
    from paddle.nn import functional as F
    from paddlenlp.transformers import UNIMOLMHeadModel

    model = UNIMOLMHeadModel.from_pretrained(folder)
    model.train()
    decayed = {p.name for name, p in model.named_parameters() if "bias" not in name and "norm" not in name}
    optimizer = paddle.optimizer.AdamW(
        5e-5, 0.9, 0.98, 1e-6, model.parameters(), 0.01,
        apply_decay_param_fun=decayed.__contains__, grad_clip=paddle.nn.ClipGradByGlobalNorm(1.0),
    )  # fmt: skip

    def step(arrays):
        *inputs, labels = map(paddle.to_tensor, arrays)
        logits = model(*inputs)
        F.cross_entropy(logits, F.label_smooth(F.one_hot(labels, logits.shape[-1])), soft_label=True).backward()
        optimizer.step()
        optimizer.clear_grad()

    return pace(step, saved_batches(folder, steps))


def pytorch(folder, steps, threads):
    import torch
    from transformers import BertConfig, BertForMaskedLM

    torch.set_num_threads(threads)
    config = json.loads(Path(folder, "config.json").read_text())
    model = BertForMaskedLM(
        BertConfig(**{key: config[key] for key in config if key.endswith(("size", "layers", "heads"))})
    )
    optimizer = torch.optim.AdamW(model.train().parameters(), 5e-5, (0.9, 0.98), 1e-6, fused=True)

    def step(arrays):
        ids, types, positions, mask, masked, labels = map(torch.from_numpy, arrays)
        hidden = model.bert(input_ids=ids, attention_mask=mask, token_type_ids=types, position_ids=positions)[0]
        logits = model.cls(hidden.flatten(0, 1)[masked])
        torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.1).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return pace(step, saved_batches(folder, steps))


def ours_with_lora(model, folder, file, steps, size):
    threads = start()
    from unimo_sum import Model
    from unimo_sum.batching.batch import Batch, batchify_fn
    from unimo_sum.batching.formats.base import convert_example
    from unimo_sum.settings import BatchSettings, OptimizerSettings
    from unimo_sum.training.step import Stepper

    model = Model.from_pretrained(model)
    stepper = Stepper(model.network, OptimizerSettings(label_smoothing=0), threads)
    features = [
        [convert_example(row, model.format, 512, 64) for row in rows] for rows in row_batches(file, steps, size)
    ]

    def batch_of(examples):
        return Batch.of(batchify_fn(examples, model.format.pad_token_id, "train", settings=BatchSettings()))

    for index, batch in enumerate(map(batch_of, features)):
        labels = np.full_like(batch.input_ids, IGNORED)
        labels.flat[batch.masked_positions] = batch.labels
        np.savez(f"{folder}/batch_{index}.npz", batch.input_ids, batch.segment_ids, batch.position_ids, labels)
    return pace(lambda examples: stepper.step([batch_of(examples)], [1], 5e-4), features) | {"threads": threads}


def peft(model, folder, steps, threads):
    """At its best: fused AdamW, and logits only from the first column that has a label."""
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    torch.set_num_threads(threads)
    model = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    model = get_peft_model(model, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")).train()
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, 5e-4, (0.9, 0.98), 1e-6, fused=True)

    def step(arrays):
        ids, mask, positions, labels = map(torch.from_numpy, arrays)
        labels = labels[:, (labels != IGNORED).any(0).int().argmax() :]
        logits = model(ids, mask, position_ids=positions, use_cache=False, logits_to_keep=labels.shape[1]).logits
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORED).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return pace(step, saved_batches(folder, steps))


def compare_lora(args, folder):
    for file in args.files:
        shared = {"model": args.model, "folder": folder, "steps": args.steps}
        results = {"unimo-sum": measure(__file__, ours_with_lora, file=file, size=args.batch_size, **shared)}
        if args.torch_python:
            threads = results["unimo-sum"]["threads"]
            results["PEFT"] = measure(__file__, peft, args.torch_python, threads=threads, **shared)
        print(file)
        show(results, args.batch_size * args.steps)


def compare_unimo(args, folder):
    config, machine = measure(__file__, stock_copy, name=args.model, folder=folder), measure(__file__, gemm_rate)
    for file in args.files:
        shared = {"folder": folder, "steps": args.steps}
        mine = measure(__file__, ours, file=file, size=args.batch_size, **shared)
        results = {"unimo-sum": mine, "stock": measure(__file__, stock, **shared)}
        if args.torch_python and file == args.files[0]:
            results["PyTorch"] = measure(__file__, pytorch, args.torch_python, threads=machine["threads"], **shared)
        # A busy moment would understate the machine, and flatter us.
        machine = max(machine, measure(__file__, gemm_rate), key=lambda found: found["flops"])
        share = 6 * dense_weights(config) * mine["tokens"] / mine["seconds"] / machine["flops"]
        print(f"{file}: {share:.0%} of the GEMM rate, {machine['flops'] / 1e9:.0f} GFLOP/s")
        show(results, args.batch_size * args.steps)


def show(results, rows):
    for name, result in results.items():
        rate, ratio = rows / result["seconds"], result["seconds"] / results["unimo-sum"]["seconds"]
        print(f"  {name:10}{rate:6.2f} rows/s {result['mib']:6} MiB   ours is {ratio:.2f}×", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="JSON lines with content and title")
    parser.add_argument("--model", default="google-bert/bert-base-chinese")
    parser.add_argument("--lora", action="store_true", help="train an adapter of --model")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--batch_size", type=int, default=8)
    parser.add_argument("--torch_python", help="a Python with torch and transformers; run on the first file")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (compare_lora if args.lora else compare_unimo)(args, folder)


if __name__ == "__main__":
    serve_or(main, globals())
