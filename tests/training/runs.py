"""Starting runs, and reading what they leave."""

import json
import os
import sys
from pathlib import Path

from tests.tiny import ROOT, rows_of

FAST = "--device cpu --num_beams 2 --max_dec_len 12 --learning_rate 1e-2"


def words(*parts):
    """Strings are split at spaces, and paths are not."""
    return [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]


def saved(folder):
    return sorted(path.name.removeprefix("model_") for path in Path(folder).glob("model_*"))


def state_of(checkpoint):
    return json.loads(Path(checkpoint, "training_state.json").read_text())


def tensors_of(checkpoint):
    return [Path(checkpoint, name).read_bytes() for name in ("model.safetensors", "optimizer.safetensors")]


def logged(folder, name):
    return {entry["step"]: entry[name] for entry in rows_of(Path(folder, "metrics.jsonl")) if name in entry}


def launcher(count, *argv):
    """Arguments for `subprocess`: on loopback, and with little in the environment, which the launcher logs."""
    kept = ("PATH", "HOME", "LD_LIBRARY_PATH", "TMPDIR")
    env = {name: os.environ[name] for name in kept if name in os.environ}
    env |= {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo"}
    options = f"-m paddle.distributed.launch --host 127.0.0.1 --log_dir log --nproc_per_node {count}"
    return {"args": [sys.executable, *options.split(), *map(str, argv)], "env": env, "encoding": "utf-8"}
