"""Time `unimo-sum evaluate` against PaddleNLP's `compute_metrics` on the same rows.

    python benchmarks/scoring.py UNIMO_TEXT_UTILS.py DATA.jsonl [DATA.jsonl ...]

The first file is utils.py of PaddleNLP's unimo-text example. The data has `content` and `title`. Ours is timed
as a whole process, from start-up to the printed report; theirs is the one call, after Paddle has been imported.
"""

import argparse
import io
import json
import resource
import runpy
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from itertools import cycle, islice
from pathlib import Path

from unimo_sum.text.cleaning import clean_summary


def cpu_seconds() -> float:
    """Of this process and of those that it has waited for."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    lines = list(islice(cycle(line for path in args.data for line in path.read_bytes().splitlines()), args.rows))
    rows = [json.loads(line) for line in lines]
    titles = [clean_summary(row["title"]).strip() for row in rows]  # as `evaluate` reads them
    # Stand-ins for a model's output: as long as the title, and partly right.
    halves = [(row["title"][: len(row["title"]) // 2], row["content"][: len(row["title"]) // 2]) for row in rows]
    predictions = [" ".join("".join(pair).split()) for pair in halves]
    compute_metrics = runpy.run_path(str(args.reference))["compute_metrics"]

    theirs, ours = [], []
    with tempfile.TemporaryDirectory() as folder:
        predictions_file, references_file = Path(folder, "predictions.txt"), Path(folder, "references.jsonl")
        predictions_file.write_text("".join(f"{text}\n" for text in predictions), encoding="utf-8")
        references_file.write_bytes(b"\n".join(lines))
        files = [f"--predictions={predictions_file}", f"--references={references_file}"]
        for _ in range(args.repeats):
            start = cpu_seconds()
            with redirect_stdout(io.StringIO()) as their_text:
                compute_metrics(predictions, titles)
            middle = cpu_seconds()
            our_text = subprocess.check_output(
                [sys.executable, "-m", "unimo_sum", "evaluate", *files], encoding="utf-8"
            )
            theirs.append(middle - start)
            ours.append(cpu_seconds() - middle)

    print(f"{len(rows):,} rows, CPU time, best of {args.repeats}")
    print(f"compute_metrics     {min(theirs):.2f} s")
    print(f"unimo-sum evaluate  {min(ours):.2f} s, {min(ours) / min(theirs):.2f} times as long")
    print("first block:", "identical" if our_text.startswith(their_text.getvalue()) else "DIFFERENT")


if __name__ == "__main__":
    main()
