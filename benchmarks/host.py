"""Documents a second when the model costs nothing: the most that the host's work would let a GPU reach.

A model's outputs are recorded once, and then replayed. 4 beams, exactly 20 tokens, all documents a batch, one thread.

python benchmarks/host.py EXPORT lcsts/dev.jsonl
"""

import argparse
import time

import numpy as np
from common import BEAMS, RECIPE, TOKENS, read_rows

from unimo_sum import Summarizer

NO_CONTROLS = {"splice_penalty": 0, "whole_words": False, "no_repeat_ngram_size": 0, "close_brackets": False}


class Replay:
    on_cpu, tokens_per_call, cache_type = False, 8192, np.dtype(np.float32)

    def __init__(self, backend, steps):
        self.cache_shape, self.vocab_size, self.steps = backend.cache_shape, backend.vocab_size, iter(steps)

    def zeros(self, shape):
        return np.broadcast_to(np.float32(0), shape)

    def encode(self, passages):
        arrays, heads, head_size = self.cache_shape
        return [self.zeros([sum(len(passage.ids) for passage in passages), heads * head_size])] * arrays

    def step(self, inputs, cache):
        return next(self.steps), []

    def put(self, arrays, rows, entries):
        pass


def record(summarizer, texts, settings):
    backend, steps = summarizer._writer.backend, []

    def step(inputs, cache):
        predictions, entries = type(backend).step(backend, inputs, cache)
        if len(predictions.ids) > 1:  # an export encodes by a step of one row
            steps.append(predictions)
        return predictions, entries

    backend.step = step
    return [each.text for each in summarizer.summarize(texts, **settings)], steps


def replay(summarizer, texts, settings, steps):
    host = summarizer.fork()
    host._writer.backend = Replay(host._writer.backend, steps)
    started = time.process_time()
    return [each.text for each in host.summarize(texts, **settings)], time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", help="JSON lines with content")
    parser.add_argument("--rows", type=int, default=256)
    args = parser.parse_args()
    texts = [row["content"] for row in read_rows(args.file, args.rows)]
    shape = {"num_beams": BEAMS, "min_dec_len": TOKENS, "max_dec_len": TOKENS, "batch_size": args.rows}
    summarizer = Summarizer.from_pretrained(args.model, threads=1, **shape)
    for name, settings in {"no controls": NO_CONTROLS, "the recipe's constraints": RECIPE}.items():
        wanted, steps = record(summarizer, texts, settings)
        runs = [replay(summarizer, texts, settings, steps) for _ in range(5)]
        assert all(found == wanted for found, _ in runs)
        print(f"{name}: {len(texts) / np.median([seconds for _, seconds in runs]):.0f} documents/s", flush=True)


if __name__ == "__main__":
    main()
