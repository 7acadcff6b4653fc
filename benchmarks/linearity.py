"""Time each step outside the model on a long run of one kind of text, and on a tenth of it.

    python benchmarks/linearity.py [--chars 50000] [--model FOLDER] [STEP ...]

Prints CPU milliseconds for the long text, and how many times as long that is as for the short one: 10 is linear, and
100 quadratic. Exits with status 1 if a step that takes measurable time is over --most_ratio.
"""

import argparse
import gc
import sys
import time
from pathlib import Path

from unimo_sum.metrics.corpus_scores import tally
from unimo_sum.metrics.faults import find_faults
from unimo_sum.metrics.lead_baseline import strongest_lead
from unimo_sum.metrics.paddlenlp_style import compute_metrics
from unimo_sum.postprocess.copied_spans import copied_spans
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.postprocess.render import render
from unimo_sum.text.cleaning import clean
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.source import read_source

RUNS = {
    "digits": lambda at: "7",
    "letters": lambda at: "a",
    "spaces": lambda at: " ",
    "brackets": lambda at: "(<[《",
    "stops": lambda at: ".,。！",
    "numerals": lambda at: "三万",
    "figures": lambda at: f"{at}元 ",
    "names": lambda at: f"Ab{at} ",
    "chinese": lambda at: chr(0x4E00 + at * at % 3001),
}
SUMMARY = "新桥通车，投资12亿元。Smart Hub opens in 2024."
NOISE = 0.005  # seconds: a ratio of shorter times says little


def make_text(piece, chars):
    return ("桥" + "".join(map(piece, range(chars))))[: chars - 1] + "桥"


def make_steps(tokenizer):
    def rendering(text):
        source = read_source(text, tokenizer, 509)
        render(source.copy_ids[1:129], source, can_copy=True)

    def scoring(text):
        """Each text is long in turn: a longest common subsequence costs the product of two lengths."""
        for prediction, reference in ((text, SUMMARY), (SUMMARY, text)):
            compute_metrics([prediction], [reference], return_scores=True)
            tally([prediction], [[reference]], "char")
        tally([strongest_lead([text], [[SUMMARY]], "word").of(text)], [[SUMMARY]], "word")
        find_faults([text], [text], None, "char")

    return {
        "cleaning": clean,
        "tokenizing": lambda text: (tokenizer.encode(text), read_source(text, tokenizer, 509, "select")),
        "rendering": rendering,
        "check": lambda text: (unsupported(SUMMARY, text), unsupported(text, text.replace("1", "2"))),
        "spans": lambda text: (copied_spans(SUMMARY, text), copied_spans(text, text)),
        "scoring": scoring,
    }


def seconds(step, text, repeats):
    def once():
        start = time.process_time()
        step(text)
        return time.process_time() - start

    gc.collect(0)
    return min(once() for _ in range(repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", nargs="*", help="Unset: all.")
    parser.add_argument("--chars", type=int, default=50_000, help="The server's limit on a text.")
    parser.add_argument("--model", type=Path, default=Path(__file__).parents[1] / "tests/formats/v1/export")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--most_ratio", type=float, default=12)
    args = parser.parse_args()

    steps, over = make_steps(Tokenizer.from_pretrained(args.model)), []
    gc.disable()  # as timeit does: a full collection walks every imported module, whatever set it off
    print(f"{'':12}", *(f"{kind:>13}" for kind in RUNS))
    for name in args.steps or steps:
        cells = []
        for kind, piece in RUNS.items():
            texts = make_text(piece, args.chars // 10), make_text(piece, args.chars)
            short, long = (seconds(steps[name], text, args.repeats) for text in texts)
            cells.append(f"{1000 * long:.0f} ms {long / short:4.1f}x")
            if long > NOISE and long > args.most_ratio * short:
                over.append(f"{name} of {kind}")
        print(f"{name:12}", *(f"{cell:>13}" for cell in cells), flush=True)
    if over:
        sys.exit(f"Over {args.most_ratio:g} times: {', '.join(over)}")


if __name__ == "__main__":
    main()
