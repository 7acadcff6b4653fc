"""What each launched rank runs: many checks for one start of Paddle. Its argument is a JSON list of jobs."""

import json
import os
import signal
import sys

from unimo_sum.cli import main
from unimo_sum.runtime import ranks
from unimo_sum.runtime.startup import import_paddle


def save_gradients(model, prefix, settings):
    import numpy as np

    from tests.training.steps import ROWS, gradients
    from unimo_sum.training import step

    ranks.connect()
    step.overlaps_sending = lambda: prefix == "wrapped"
    own = ROWS[ranks.rank() :: ranks.world_size()]
    np.savez(f"{prefix}{ranks.rank()}", **gradients(model, [own[:2], own[2:3], own[3:]], **settings))


def train_with_mishap(rank, mishap, argv):
    """It befalls one rank at the start of the second step."""
    import_paddle()
    from unimo_sum.training import trainer

    seed_step = trainer.seed_step
    trainer.seed_step = lambda seed, done: ((ranks.rank(), done) == (rank, 1) and mishap(), seed_step(seed, done))[1]
    sys.exit(main(["train", *argv]))


def stop_by_callback(model):
    from unimo_sum import train

    callbacks = [lambda event: event["step"] == 2]
    run = train("train.jsonl", model_name_or_path=model, save_dir="called", logging_steps=1, callbacks=callbacks)
    assert run.best_model.endswith("model_best")


JOBS = {
    "callback": stop_by_callback,
    "gradients": save_gradients,
    "stop": lambda *argv: train_with_mishap(0, lambda: (os.kill(os.getppid(), signal.SIGTERM), signal.pause()), argv),
    "die": lambda *argv: train_with_mishap(1, lambda: os.kill(os.getpid(), signal.SIGKILL), argv),
}


for job, *arguments in json.loads(sys.argv[1]):
    if job in JOBS:
        JOBS[job](*arguments)
    else:
        assert main([job, *arguments]) == 0
        ranks.gather("rank 0 has written")
