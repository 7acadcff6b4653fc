import os
import platform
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
    script = (
        "import os, unimo_sum.utils; print('MKL_DEBUG_CPU_TYPE' in os.environ, 'GLOG_minloglevel' in os.environ); "
        "from unimo_sum.runtime.startup import *; os.environ['MKL_DEBUG_CPU_TYPE'] = '4'; import_paddle(); "
        "print(os.environ['OMP_NUM_THREADS'], os.environ['MKL_DEBUG_CPU_TYPE'])"
    )
    done = python(script, OMP_NUM_THREADS="3")
    assert (done.stdout, done.stderr) == ("False False\n3 4\n", "")


IMPORT_AFTER_PADDLE = """
import ctypes, logging, os, signal, paddle

def process():
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p
    is_mapped = ctypes.c_size_t.from_address(malloc(2**28) - 8).value & 2  # glibc's flag, before the block
    root = logging.getLogger()
    return is_mapped, dict(os.environ), root.level, [*root.handlers], signal.getsignal(signal.SIGINT)

before = process()
from unimo_sum.utils import convert_example
print(before[0], process() == before)
from unimo_sum.runtime.startup import import_paddle
import_paddle()
print(process()[0])
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="looks into glibc's malloc")
def test_utils_imports_after_paddle_and_only_running_a_model_tunes_the_process():
    assert python(IMPORT_AFTER_PADDLE).stdout == "2 True\n0\n"


def test_help_imports_nothing_heavy():
    script = (
        "import sys, unimo_sum.cli as cli; [cli.command_module(name) for name in cli.COMMANDS]; "
        "print(sorted({'paddle', 'paddlenlp', 'onnxruntime', 'pyarrow', 'fastapi'} & sys.modules.keys()))"
    )
    assert python(script).stdout == "[]\n"
