import os
import subprocess
import sys

import joblib
import pytest

from tests.tiny import ROOT

CORES = joblib.cpu_count(only_physical_cores=True)
COUNT = "from unimo_sum.runtime.startup import *; print(thread_count(RuntimeSettings()))"
# As the launcher does: it imports Paddle, which sets OMP_NUM_THREADS, and starts its ranks with that.
LAUNCH = (
    "import os, subprocess, sys; os.environ.setdefault('OMP_NUM_THREADS', '1'); os.environ['PADDLE_TRAINER_ID'] = '0'; "
    f"subprocess.run([sys.executable, '-c', {COUNT!r}])"
)


def python(script, **variables):
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "MKL_", "GLOG_"))}
    env = clean | {"PYTHONPATH": str(ROOT)} | variables
    return subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("script", "variables", "threads"),
    [
        (COUNT, {}, CORES),
        (COUNT, {"OMP_NUM_THREADS": "1"}, 1),
        (COUNT, {"MKL_NUM_THREADS": "5"}, 5),
        (LAUNCH, {}, CORES),
        (LAUNCH, {"OMP_NUM_THREADS": "1"}, 1),
        (LAUNCH, {"OMP_NUM_THREADS": "7"}, 7),
        (LAUNCH, {"PADDLE_LOCAL_SIZE": "2"}, max(1, CORES // 2)),
    ],
    ids=range(7),
)
def test_threads(script, variables, threads):
    assert int(python(script, **variables).stdout) == threads


def test_paddle_starts_quietly_and_leaves_the_users_variables():
    script = "import os, unimo_sum.utils; print(os.environ['OMP_NUM_THREADS'], os.environ['MKL_DEBUG_CPU_TYPE'])"
    done = python(script, OMP_NUM_THREADS="3", MKL_DEBUG_CPU_TYPE="4")
    assert (done.stdout, done.stderr) == ("3 4\n", "")


def test_help_imports_nothing_heavy():
    script = (
        "import sys, unimo_sum.cli as cli; [cli.command_module(name) for name in cli.COMMANDS]; "
        "print(sorted({'paddle', 'paddlenlp', 'onnxruntime', 'pyarrow', 'fastapi'} & sys.modules.keys()))"
    )
    assert python(script).stdout == "[]\n"
