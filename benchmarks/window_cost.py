"""What ten times the source costs with `--long_source windows`. Each size runs in a process of its own.

    python benchmarks/window_cost.py --model google-bert/bert-base-chinese --chars 5000

The model may be an export. Memory is the process's peak, weights included.
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path

from common import measure, read_rows, serve_or, timed

ARTICLES = Path(__file__).parents[1] / "data/train.jsonl"


def summarize(model, chars, threads):
    from unimo_sum import Summarizer
    from unimo_sum.model.folder import ModelFolder
    from unimo_sum.settings import RuntimeSettings

    settings = {"long_source": "windows", "min_dec_len": 20, "max_dec_len": 20, "num_beams": 4}
    # Not from_pretrained, which refuses a base model.
    summarizer = Summarizer.open(ModelFolder.open(model), RuntimeSettings(threads=threads), settings).fork()
    text = "".join(islice(cycle("".join(row["content"] for row in read_rows(ARTICLES, 1000))), chars))
    summarizer.summarize(text[:20], min_dec_len=1, max_dec_len=2)
    started = time.process_time()
    (summary,), seconds = timed(lambda: summarizer.summarize(text))
    assert not summary.truncated
    return {"seconds": seconds, "cpu_seconds": time.process_time() - started}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="google-bert/bert-base-chinese")
    parser.add_argument("--chars", type=int, default=5000)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    short, long = (
        measure(__file__, summarize, model=args.model, chars=chars, threads=args.threads)
        for chars in (args.chars, 10 * args.chars)
    )
    for name in ("seconds", "cpu_seconds", "mib"):
        print(f"{name:12}{short[name]:10.2f}{long[name]:10.2f}{long[name] / short[name]:8.1f}×")


if __name__ == "__main__":
    serve_or(main, globals())
