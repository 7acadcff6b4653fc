"""Time and memory to get a very large training file ready: reading, spooling and the overlap checks.

    python benchmarks/large_file.py train.jsonl --rows 2400000

The file's rows are repeated up to that count. With --distinct each source's characters are shuffled, so that no
two are copies, as in a real corpus.
"""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from unimo_sum.data.reading import read_records
from unimo_sum.data.splitting import groups_of, hold_out
from unimo_sum.data.spool import spool
from unimo_sum.settings import FileSettings


@contextmanager
def measured(step: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in KiB
    print(f"{step:28}{wall:6.1f} s{cpu:6.1f} s of CPU{peak:7.0f} MiB at the peak so far", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--rows", type=int, default=2_400_000)
    parser.add_argument("--distinct", action="store_true")
    args, settings, random = parser.parse_args(), FileSettings(), np.random.default_rng(0)

    with measured("the file as it is"):
        small = spool(read_records(args.file, settings, need_target=True))
        dev = hold_out(small, 0.1, seed=0)[1]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.jsonl")
        with path.open("w", encoding="utf-8") as file:
            for row in islice(cycle(small[index] for index in range(len(small))), args.rows):
                source = row["content"]
                if args.distinct:
                    codes = random.permutation(np.frombuffer(source.encode("utf-32-le"), np.uint32))
                    source = codes.tobytes().decode("utf-32-le")
                print(json.dumps(row | {"content": source}, ensure_ascii=False), file=file)
        with measured(f"read and spool {args.rows:,}"):
            pairs = spool(read_records(str(path), settings, need_target=True))
    with measured("count shared rows"):
        shared = np.isin(*groups_of(dev, pairs)).sum()
    with measured("hold out 1%"):
        held = len(hold_out(pairs, 0.01, seed=0)[1])
    with measured("read 100,000 random rows"):
        for index in random.integers(len(pairs), size=100_000):
            pairs[index]
    print(f"{shared:,} of {len(dev):,} dev rows shared; {held:,} rows held out")


if __name__ == "__main__":
    main()
