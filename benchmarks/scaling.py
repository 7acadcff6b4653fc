"""Time and peak memory of `predict` on some rows and on ten times as many.

python benchmarks/scaling.py exported lcsts/train.jsonl
"""

import argparse
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from common import measure, read_rows, serve_or, timed


def predict(model, file, batch_size):
    from unimo_sum.cli import main

    flags = ["--predict_file", file, "--output_path", f"{file}.txt", "--batch_size", str(batch_size)]
    status, seconds = timed(lambda: main(["predict", "--model_name_or_path", model, *flags]))
    assert status == 0
    return {"seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", help="JSON lines with content")
    parser.add_argument("--rows", type=int, default=512)
    parser.add_argument("--batch_size", type=int, default=16)
    args = parser.parse_args()
    rows, results = read_rows(args.file, 10 * args.rows), []
    with tempfile.TemporaryDirectory() as folder:
        for count in (args.rows, 10 * args.rows):
            file = Path(folder, f"{count}.jsonl")
            file.write_text(
                "".join(json.dumps({"content": row["content"]}) + "\n" for row in islice(cycle(rows), count))
            )
            results.append(measure(__file__, predict, model=args.model, file=str(file), batch_size=args.batch_size))
            print(f"{count} rows: {results[-1]['seconds']:.1f} s, {results[-1]['mib']} MiB", flush=True)
    few, many = results
    print(f"{many['seconds'] / few['seconds']:.2f}× the time, {many['mib'] / few['mib']:.2f}× the memory")


if __name__ == "__main__":
    serve_or(main, globals())
