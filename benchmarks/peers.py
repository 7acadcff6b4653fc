"""A chat model's or an encoder-decoder's int8 export beside CTranslate2 int8 and llama.cpp Q8_0, each at its best.

Each writes exactly --tokens tokens for the same rows, with the export's number of beams. Ours is timed from texts to
summaries; the peers get token ids, and llama.cpp does not even choose its tokens.

ct2-transformers-converter --model MODEL --output_dir CT2 --quantization int8
python benchmarks/peers.py EXPORT scitldr/dev.jsonl --ct2 CT2 --ct2_python other-env/bin/python \\
    --gguf MODEL-q8_0.gguf --llama_bench llama.cpp/bin/llama-batched-bench
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np
from common import measure, read_rows, serve_or, timed


def fastest(sizes, rows, decode):
    """The rate at the best of the batch sizes, its CPU seconds a document, and the time of one document alone."""
    typical, runs = sorted(rows, key=len)[len(rows) // 2], []
    decode([typical] * 2, 1)
    for size in sizes:
        started = time.process_time()
        _, seconds = timed(lambda size=size: decode(rows, size))
        runs.append({"rate": len(rows) / seconds, "cpu": (time.process_time() - started) / len(rows), "batch": size})
    return max(runs, key=lambda run: run["rate"]) | {"alone": timed(lambda: decode([typical], 1))[1]}


def ours(folder, texts, sizes, tokens, threads):
    from unimo_sum import Summarizer

    summarizer = Summarizer.from_pretrained(folder, threads=threads, min_dec_len=tokens, max_dec_len=tokens)
    return fastest(sizes, texts, lambda rows, size: summarizer.summarize(rows, batch_size=size))


def ctranslate2(folder, prompts, shared, sizes, tokens, settings, workers, threads):
    import ctranslate2 as ct2

    (file,) = Path(folder).glob("*vocabulary.json")
    vocabulary, is_chat = json.loads(file.read_bytes()), file.name == "vocabulary.json"
    prompts = [[vocabulary[token] for token in prompt] for prompt in prompts]
    model = (ct2.Generator if is_chat else ct2.Translator)(
        folder, compute_type="int8", inter_threads=workers, intra_threads=threads // workers
    )

    def decode(rows, size):
        if is_chat:
            found = model.generate_batch(
                [row[shared:] for row in rows], static_prompt=rows[0][:shared], include_prompt_in_result=False,
                max_batch_size=size, min_length=tokens, max_length=tokens, **settings,
            )  # fmt: skip
            assert {len(result.sequences[0]) for result in found} == {tokens}
        else:
            lengths = {"min_decoding_length": tokens, "max_decoding_length": tokens}
            found = model.translate_batch(rows, max_batch_size=size, **lengths, **settings)
            assert {len(result.hypotheses[0]) for result in found} == {tokens}

    return fastest(sizes, prompts, decode)


def llama_cpp(program, gguf, length, tokens, size, threads, flash):
    """Its own benchmark of parallel sequences. The shared tokens are left out of the prompts, so they cost nothing."""
    flags = {"-m": gguf, "-npp": length, "-ntg": tokens, "-npl": size, "-c": size * (length + tokens + 256)}
    flags |= {"-t": threads, "-tb": threads, "-fa": flash, "--output-format": "jsonl"}
    done = subprocess.run(
        [program, *(str(each) for pair in flags.items() for each in pair)], capture_output=True, check=True
    )
    return size / json.loads(done.stdout)["t"]


def prompts_of(folder, texts):
    """Each text's token ids as the export reads it, how many lead them all, and the export's search."""
    from unimo_sum import Summarizer
    from unimo_sum.decoding.writer import prompt_of

    summarizer = Summarizer.of({"model_name_or_path": folder})
    plan = summarizer.plan()
    format = summarizer.folder.format().following(plan.lengths, plan.decoding)
    prompts = [prompt_of(text, format, plan) for text in texts]
    ids, shared = [list(prompt.passages[0].ids) for prompt in prompts], prompts[0].passages[0].shared
    if prompts[0].start_position:  # a chat model: past a batch's shortest prompt, CTranslate2 goes token by token
        length = round(np.mean([len(each) for each in ids]))
        ids = [[*np.resize(each, length).tolist(), prompts[0].start_token] for each in ids]
    search = {"beam_size": plan.decoding.num_beams, "no_repeat_ngram_size": plan.decoding.no_repeat_ngram_size}
    return ids, shared, search


def main():
    from unimo_sum.runtime.startup import thread_count
    from unimo_sum.settings import RuntimeSettings

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("export")
    parser.add_argument("file", help="JSON lines with content")
    parser.add_argument("--rows", type=int, default=32)
    parser.add_argument("--tokens", type=int, default=28)
    parser.add_argument("--sizes", type=int, nargs="+", default=[8, 16], help="the batch sizes to try")
    parser.add_argument("--threads", type=int, default=thread_count(RuntimeSettings()))
    parser.add_argument("--ct2", required=True, help="the model, converted for CTranslate2")
    parser.add_argument("--ct2_python", help="a Python with ctranslate2")
    parser.add_argument("--gguf", help="the model in Q8_0")
    parser.add_argument("--llama_bench", default="llama-batched-bench")
    args = parser.parse_args()
    texts = [row["content"] for row in read_rows(args.file, args.rows)]
    prompts, shared, search = prompts_of(args.export, texts)
    print(f"{len(texts)} rows of {np.mean([len(each) for each in prompts]):.0f} tokens, {shared} shared; {search}")
    same = {"sizes": args.sizes, "tokens": args.tokens, "threads": args.threads}

    def show(name, run):
        print(
            f"{name:24}{run['rate']:6.2f} documents/s at batch {run['batch']}, {run['cpu']:.2f} CPU s each; "
            f"one alone {run['alone']:.2f} s; {run['mib']} MiB",
            flush=True,
        )
        return run

    own = [show("ours", measure(__file__, ours, folder=args.export, texts=texts, **same))]
    peer = {"folder": args.ct2, "prompts": prompts, "shared": shared, "settings": search, **same}
    runs = [
        show(
            f"CTranslate2, {workers} workers", measure(__file__, ctranslate2, args.ct2_python, workers=workers, **peer)
        )
        for workers in sorted({1, args.threads})
    ]
    rates = [run["rate"] for run in runs]
    for flash in ("on", "off") if args.gguf else ():
        length, size = len(prompts[0]) - shared, min(args.sizes)
        rates.append(llama_cpp(args.llama_bench, args.gguf, length, args.tokens, size, args.threads, flash))
        print(f"{'llama.cpp, flash ' + flash:24}{rates[-1]:6.2f} documents/s at batch {size}", flush=True)
    # Ours runs before and after the peers, and its mean counts, since a machine's speed drifts.
    same["sizes"] = [own[0]["batch"]]
    own.append(show("ours again", measure(__file__, ours, folder=args.export, texts=texts, **same)))
    rate, alone = (np.mean([run[name] for run in own]) for name in ("rate", "alone"))
    print(f"{rate / max(rates):.2f}× the fastest peer's documents/s")
    print(f"One document in {alone / min(run['alone'] for run in runs):.2f} of CTranslate2's time")


if __name__ == "__main__":
    serve_or(main, globals())
