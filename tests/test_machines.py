"""Ranks on several machines. Most are small processes with the environment that the launcher would give them."""

import json
import os
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.stand_in import MODEL, standing_in
from tests.tiny import ROOT, paddle, rows_of, short_rows, write_rows
from tests.training.runs import launcher, words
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


JOBS = """
import json, sys
from unimo_sum.cli import main
for job in json.loads(sys.argv[1]):
    print("status", main(job))
"""


def test_two_launchers_with_folders_of_their_own(base_folder):
    if paddle.device.cuda.device_count():
        pytest.skip("the two would share a GPU")
    rows = [{"content": f"{row['content'][:8]}，{row['content'][8:]}"} for row in short_rows(7)]
    Path("jobs.py").write_text(JOBS)
    with standing_in() as server:
        predict = f"predict --model_name_or_path {MODEL} --endpoint {server.url} --predict_file"
        train = f"train --teacher {MODEL} --endpoint {server.url} --max_steps 2 --batch_size 2 --threads 1"
        jobs = [
            words(train, "--train_file rows.jsonl --save_dir run --model_name_or_path", base_folder),
            words(predict, "shifted.jsonl --output_path shifted.txt"),
        ]
        machines = []
        options = ["--master", f"127.0.0.1:{free_port()}", "--nnodes", 2]
        for rank, folder in enumerate(map(Path, "ab")):
            folder.mkdir()
            write_rows(folder / "rows.jsonl", rows)
            write_rows(folder / "shifted.jsonl", rows[rank : rank + 6])
            arguments = launcher(1, *options, "--rank", rank, Path("jobs.py").resolve(), json.dumps(jobs))
            arguments["env"]["A_TOKEN"] = "sesame"
            machines.append(subprocess.Popen(**arguments, cwd=folder))
        try:
            assert [machine.wait(timeout=300) for machine in machines] == [0, 0]
        finally:
            for machine in machines:
                machine.terminate()
    assert sorted(server.articles) == sorted(row["content"] for row in rows), "each once, and none of the shifted file"
    assert (len(rows_of("a/run/teacher.jsonl")), Path("a/run/model_2").is_dir()) == (7, True)
    assert not (Path("b/run").exists() or Path("a/shifted.txt").exists())
    for folder in map(Path, "ab"):
        log = (folder / "log/workerlog.0").read_text(encoding="utf-8")
        assert "status 0\n" in log
        assert f"rank 1 on {HOST} differs from rank 0 on {HOST} in the rows" in log
        holders = [file for file in folder.glob("log/*") if b"sesame" in file.read_bytes()]
        assert [stat.S_IMODE(file.stat().st_mode) for file in holders] == [0o600] * 3
