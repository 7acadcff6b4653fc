"""Documents a second with every control on, against none, on the same rows and at the same length.

python benchmarks/controls.py checkpoints/model_best lcsts/dev.jsonl
"""

import argparse

from common import read_rows, timed

from unimo_sum import Summarizer

OFF = {"no_repeat_ngram_size": 0, "close_brackets": False, "whole_words": False}
ON = {
    "no_repeat_ngram_size": 3,
    "repetition_penalty": 1.2,
    "banned_words": ["震惊", "breaking news"],
    "max_chars": 30,
    "close_brackets": True,
    "num_candidates": 3,
    "whole_words": True,
    "long_source": "select",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("file", help="JSON lines with content")
parser.add_argument("--rows", type=int, default=64)
parser.add_argument("--rounds", type=int, default=3)
args = parser.parse_args()
texts = [row["content"] for row in read_rows(args.file, args.rows)]
summarizer = Summarizer.from_pretrained(args.model, num_beams=4, min_dec_len=20, max_dec_len=20)
summarizer.summarize(texts[:4], **ON)
rounds = [
    [timed(lambda settings=settings: summarizer.summarize(texts, **settings))[1] for settings in (OFF, ON)]
    for _ in range(args.rounds)
]
off, on = (len(texts) * args.rounds / sum(seconds) for seconds in zip(*rounds, strict=True))
print(f"none: {off:.2f} documents/s; all: {on:.2f}, {on / off:.0%} of that")
