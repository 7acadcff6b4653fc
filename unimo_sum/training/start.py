"""What a run does first: show its settings, and seed its generators."""

import random
from typing import Any

import numpy as np
import paddle

from unimo_sum.runtime.ranks import rank


def print_args(args: Any) -> None:
    lines = [f"{name}: {value}" for name, value in sorted(vars(args).items())]
    print("-" * 11 + "  Configuration Arguments " + "-" * 11, *lines, "-" * 48, sep="\n")


def set_seed(seed: int) -> None:
    """The ranks shuffle alike, and drop out differently."""
    random.seed(seed)
    np.random.seed(seed)
    paddle.seed(seed + rank())


def seed_step(seed: int, step: int) -> int:
    """Dropout then depends on the step alone, so a resumed run needs no generator's state."""
    own = int(np.random.SeedSequence([seed, step, rank()]).generate_state(1)[0])
    paddle.seed(own)
    return own
