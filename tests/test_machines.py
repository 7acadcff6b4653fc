"""Ranks that meet without Paddle: each is a small process with the environment that the launcher would give it."""

import os
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tiny import ROOT
from unimo_sum.runtime import ranks
from unimo_sum.runtime.launcher_logs import hide_environment

HOST = socket.gethostname()
SCRIPT = """
import os, time
from unimo_sum import UserError
from unimo_sum.runtime import ranks
rank = ranks.rank()
try:
    with ranks.together():
        {}
except (UserError, ConnectionError) as error:
    print(error)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def said_by_ranks(count, *lines):
    shared = {"PYTHONPATH": str(ROOT), "PADDLE_TRAINERS_NUM": str(count)}
    shared["PADDLE_TRAINER_ENDPOINTS"] = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-c", SCRIPT.format("\n        ".join(lines))]
    processes = [
        subprocess.Popen(command, env=os.environ | shared | {"PADDLE_TRAINER_ID": str(rank)}, stdout=-1, text=True)
        for rank in range(count)
    ]
    try:
        return [process.communicate(timeout=120)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_ranks_that_differ_all_refuse_and_name_the_machine():
    said = said_by_ranks(
        3,
        "ranks.agree({'--seed': 1}); print(ranks.gather(rank * 10))",
        "ranks.agree({'the model': 'a' * 64, 'the rows': str(rank // 2) * 64, '--num_beams': 4 + rank // 2})",
    )
    differs = f"rank 2 on {HOST} differs from rank 0 on {HOST} in the rows, --num_beams (5, not 4)."
    assert all(text.startswith(f"[0, 10, 20]\nThe ranks disagree: {differs}\n") for text in said), said


@pytest.mark.parametrize(
    ("mishap", "told"),
    [
        ("raise UserError('rows.csv does not exist.')", f"From rank 2 on {HOST}: rows.csv does not exist."),
        ("os._exit(9)", f"Lost rank 2 on {HOST} (127.0.0.1). See the launcher's workerlog.0 on that machine"),
    ],
    ids=["fails", "dies"],
)
def test_the_others_name_a_rank_that_ends(mishap, told):
    said = said_by_ranks(3, f"if rank == 2: {mishap}", "ranks.gather(None)")
    assert [text.startswith(told) for text in said[:2]] == [True, True], said


def test_ranks_with_other_checkpoints_are_told_to_copy_the_first_folder(monkeypatch):
    facts = [["rank 0 on a", {ranks.CHECKPOINT: 40}], ["rank 1 on b", {ranks.CHECKPOINT: None}]]
    monkeypatch.setattr(ranks, "gather", lambda _: facts)
    with pytest.raises(Exception, match=r"rank 1 on b .*\nCopy the first machine's --save_dir"):
        ranks.agree({})


def test_only_the_launchers_copies_of_the_environment_are_made_private(monkeypatch):
    secret = {"envlog.0": "KEY=1", "backup_env.1.json": '{"KEY": "1"}', "job.abcdef.log": "environ({'KEY': '1'})"}
    for name, text in (secret | {"workerlog.0": "step 1", "mine.log": "notes"}).items():
        Path(name).write_text(text)
        Path(name).chmod(0o644)
    monkeypatch.setenv("PADDLE_TRAINER_ID", "0")
    monkeypatch.setenv("PADDLE_LOG_DIR", ".")
    hide_environment()
    assert {file.name for file in Path().iterdir() if not file.stat().st_mode & stat.S_IROTH} == secret.keys()
