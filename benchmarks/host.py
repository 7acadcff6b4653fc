"""Documents a second when the model costs nothing: the most that the host's work would let a GPU reach.

A model's outputs are recorded once, and then replayed. 4 beams, exactly 20 tokens, 256 documents a batch, one thread.

python benchmarks/host.py EXPORT lcsts/dev.jsonl
"""

import argparse
import time

import numpy as np
from common import BEAMS, RECIPE, TOKENS, read_rows

from unimo_sum import Summarizer

ROWS = 256
NO_CONTROLS = {"splice_penalty": 0, "whole_words": False, "no_repeat_ngram_size": 0, "close_brackets": False}


class Replay:
    on_cpu, tokens_per_call = False, 8192

    def __init__(self, backend, steps):
        self.config, self.cache_shape, self.vocab_size = backend.config, backend.cache_shape, backend.vocab_size
        self.steps = iter(steps)

    def zeros(self, shape):
        return np.broadcast_to(np.float32(0), shape)

    def encode(self, passages):
        return [self.zeros([sum(len(each.ids) for each in passages), 1])] * self.cache_shape.arrays

    def step(self, inputs, cache):
        return next(self.steps), []

    def put(self, arrays, rows, entries):
        pass


def record(summarizer, texts, settings):
    backend, steps = summarizer._backend, []

    def step(inputs, cache):
        outputs, entries = type(backend).step(backend, inputs, cache)
        steps.append(outputs)
        return outputs, entries

    backend.step = step
    return [each.text for each in summarizer.summarize(texts, **settings)], steps


def replay(summarizer, texts, settings, steps):
    host = Summarizer(Replay(summarizer._backend, steps), summarizer._tokenizer, summarizer._settings)
    started = time.process_time()
    return [each.text for each in host.summarize(texts, **settings)], time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", help="JSON lines with content")
    args = parser.parse_args()
    texts = [row["content"] for row in read_rows(args.file, ROWS)]
    shape = {"num_beams": BEAMS, "min_dec_len": TOKENS, "max_dec_len": TOKENS, "batch_size": ROWS}
    summarizer = Summarizer.from_pretrained(args.model, threads=1, **shape)
    for name, settings in {"no controls": NO_CONTROLS, "the recipe's constraints": RECIPE}.items():
        wanted, steps = record(summarizer, texts, settings)
        runs = [replay(summarizer, texts, settings, steps) for _ in range(5)]
        assert all(found == wanted for found, _ in runs)
        print(f"{name}: {len(texts) / np.median([seconds for _, seconds in runs]):.0f} documents/s", flush=True)


if __name__ == "__main__":
    main()
