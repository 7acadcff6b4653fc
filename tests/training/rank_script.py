"""What each launched rank runs: many checks for one start of Paddle. Its argument is a JSON list of jobs."""

import json
import os
import signal
import sys

from unimo_sum import ranks
from unimo_sum.cli import main


def save_gradients(model, prefix, settings):
    import numpy as np

    from tests.training.steps import ROWS, gradients

    ranks.connect()
    own = ROWS[ranks.rank() :: ranks.world_size()]
    np.savez(f"{prefix}{ranks.rank()}", **gradients(model, [own[:2], own[2:3], own[3:]], **settings))


def lose_a_rank(*argv):
    from unimo_sum.training import loop

    if ranks.rank() == 1:
        loop.seed_step = lambda seed, step: step == 2 and os.kill(os.getpid(), signal.SIGKILL)
    sys.exit(main(["train", *argv]))


for job, *arguments in json.loads(sys.argv[1]):
    if own_job := {"gradients": save_gradients, "lose_a_rank": lose_a_rank}.get(job):
        own_job(*arguments)
    else:
        assert main([job, *arguments]) == 0
        ranks.gather("rank 0 has written")
