"""Kill `train --overwrite` at random moments, and check that the old run or the new one opens and resumes.

python benchmarks/kills.py [--kills 50]

The model is the tiny one of tests/formats. Each command is forked from this process, which has imported Paddle.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

from unimo_sum.cli import main as unimo_sum
from unimo_sum.runtime.startup import import_paddle, quietly

STORED = Path(__file__).resolve().parents[1] / "tests/formats/v1"
TRAIN = "train --config config.yaml --model_name_or_path run/model_40 --do_eval --eval_file rows.jsonl --save_steps 2"
RUNS = {"old": f"{TRAIN} --max_steps 6", "new": f"{TRAIN} --max_steps 4 --seed 2"}
HEAVY = ("unimo_sum.training.run", "unimo_sum.training.trainer", "visualdl", "matplotlib.figure", "pandas", "rouge")


def status(command, kill_after=None):
    def silently():
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(unimo_sum(command.split()))

    process = multiprocessing.get_context("fork").Process(target=silently)
    process.start()
    process.join(kill_after)
    process.kill()
    process.join()
    return process.exitcode


def weights(folder):
    return {file.parent.name: file.read_bytes() for file in Path(folder).glob("model_*/model.safetensors")}


def survivor(folder):
    """Which run the folder resumes as, to the checkpoints of an unbroken one."""
    found = sorted(Path(folder).glob("model_*"))
    if not found or status(f"predict --model_name_or_path {found[-1]} --predict_file rows.jsonl"):
        return "LOST: nothing opens"
    for name, command in RUNS.items():
        if status(f"{command} --save_dir {folder} --resume") == 0:
            return name if weights(folder) == weights(name) else f"WRONG: {name} resumed to other weights"
    return "LOST: nothing resumes"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    kills, moments, outcomes = parser.parse_args().kills, random.Random(0), Counter()
    import_paddle()
    with quietly():
        for name in HEAVY:
            import_module(name)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(shutil.copytree(STORED, scratch, dirs_exist_ok=True))
        for name, command in RUNS.items():
            started = time.monotonic()
            assert status(f"{command} --save_dir {name}") == 0
        seconds = time.monotonic() - started
        while outcomes.total() < kills:
            shutil.copytree("old", "killed")
            if status(f"{RUNS['new']} --save_dir killed --overwrite", moments.uniform(0, seconds)) < 0:
                outcomes[survivor("killed")] += 1
            shutil.rmtree("killed")
    print(f"{kills} kills: {dict(outcomes)}")
    sys.exit(not outcomes.keys() <= RUNS.keys())


if __name__ == "__main__":
    main()
