"""The processes that paddle.distributed.launch starts. With one of them, nothing here needs Paddle."""

import json
import os
import sys
from contextlib import redirect_stderr
from io import StringIO
from typing import Any

from unimo_sum.runtime.startup import import_paddle


def rank() -> int:
    return int(os.environ.get("PADDLE_TRAINER_ID", 0))


def world_size() -> int:
    return int(os.environ.get("PADDLE_TRAINERS_NUM", 1))


def connect() -> None:
    if world_size() > 1:
        import_paddle()
        import paddle

        if not paddle.distributed.is_initialized():
            if paddle.get_device() == "cpu":
                os.environ["PADDLE_DISTRI_BACKEND"] = "gloo"
            with redirect_stderr(StringIO()):  # it prints a table of its own flags
                paddle.distributed.init_parallel_env()


def add_up(tensor: Any) -> Any:
    """Sum a tensor over the ranks, in place."""
    if world_size() > 1:
        sys.modules["paddle"].distributed.all_reduce(tensor)
    return tensor


def gather(value: Any) -> list[Any]:
    """Every rank's value, in order. It travels as JSON, so nothing from the network is unpickled."""
    if world_size() == 1:
        return [value]
    import numpy as np
    import paddle

    message = np.frombuffer(json.dumps(value).encode(), np.uint8)
    sizes = add_up(paddle.to_tensor(np.eye(world_size(), dtype=np.int64)[rank()] * len(message))).numpy()
    parts: list[Any] = []
    paddle.distributed.all_gather(parts, paddle.to_tensor(np.pad(message, (0, sizes.max() - len(message)))))
    return [json.loads(part.numpy()[:size].tobytes()) for part, size in zip(parts, sizes, strict=True)]
