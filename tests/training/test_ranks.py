import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.tiny import paddle, rows_of, short_rows, write_rows
from tests.training.runs import FAST, launcher, logged, saved, tensors_of, words
from tests.training.steps import assert_close, gradients

SCRIPT = Path(__file__).with_name("rank_script.py")
VARIANTS = {
    "wrapped": {},
    "plain": {},
    "recomputed": {"recompute": True},
    "lanes": {"threads": 2},
    "frozen": {"freeze_layers": 1, "freeze_embeddings": True},
}


def launch(count, jobs):
    """The launcher's status, and what each rank wrote."""
    if 0 < paddle.device.cuda.device_count() < count:
        pytest.skip("where there are GPUs, the launcher wants one for each rank")
    with subprocess.Popen(**launcher(count, SCRIPT, json.dumps(jobs))) as process:
        try:
            status = process.wait(timeout=300)
        finally:
            process.terminate()  # a kill would leave its ranks behind
    return status, [Path(f"log/workerlog.{rank}").read_text(encoding="utf-8") for rank in range(count)]


def jobs_for(model, prefix):
    """Evaluate and predict 7 rows and 1. The weights do not move, so all ranks must write the same."""
    jobs, other = [], write_rows(Path("other.jsonl"), short_rows(11)[7:])
    for size in (7, 1):
        rows = write_rows(Path(f"rows{size}.jsonl"), short_rows(size))
        train = "train --do_train --do_eval --learning_rate 0 --extend_vocab false --fit_lengths false"
        train += f" --epochs 1 --batch_size 1 --save_dir {prefix}{size}"
        train += f" --train_file {other} --eval_file {rows} --output_path {prefix}-train{size}.jsonl"
        predict = f"predict --predict_file {rows} --output_path {prefix}-predict{size}.jsonl"
        jobs += [words(command, "--device cpu --model_name_or_path", model) for command in (train, predict)]
    return jobs


def gradient_jobs(model):
    return [["gradients", str(model), name, settings] for name, settings in VARIANTS.items()]


def assert_as_one_rank(cli, model, count):
    for name, settings in VARIANTS.items():
        found = [dict(np.load(f"{name}{rank}.npz")) for rank in range(count)]
        expected, loss = gradients(model, **settings), sum(own["loss"] for own in found)
        for own in found:
            assert_close(own | {"loss": loss}, expected)
    assert [cli(*job).status for job in jobs_for(model, "one")] == [0] * 4
    for size in (7, 1):
        summaries = [row["prediction"] for row in rows_of(f"one-predict{size}.jsonl")]
        assert len(set(summaries)) == size
        losses = [list(logged(f"{prefix}{size}", "dev_loss").values()) for prefix in ("one", "many")]
        assert losses[0] == pytest.approx(losses[1])
        for name in ("one-train", "many-train", "many-predict"):
            rows = rows_of(f"{name}{size}.jsonl")
            assert [row["content"] for row in rows] == [row["content"] for row in short_rows(size)]
            assert [row["prediction"] for row in rows] == summaries


def test_three_ranks_do_what_one_does(cli, copying_folder):
    status, logs = launch(3, jobs_for(copying_folder, "many") + gradient_jobs(copying_folder))
    assert (status, logs[1:]) == (0, ["", ""]), "only rank 0 speaks"
    assert_as_one_rank(cli, copying_folder, 3)


def test_two_ranks_stop_resume_and_end_when_one_dies(cli, copying_folder):
    rows = write_rows(Path("train.jsonl"), short_rows(21))
    flags = "--do_train --max_steps 7 --batch_size 2 --gradient_accumulation_steps 2 --logging_steps 1"
    flags = words(FAST, flags, "--train_file", rows, "--model_name_or_path", copying_folder)
    _, logs = launch(2, [["stop", *flags, "--save_dir", "broken"]])
    assert saved("broken") == ["2"]
    assert logs[0].startswith("-----------  Configuration Arguments")
    assert logs[0].endswith("Stopped at step 2. Add --resume to the same command to go on.\n")

    jobs = [["train", *flags, "--save_dir", name, "--resume"] for name in ("broken", "whole")]
    jobs += [["callback", str(copying_folder)], *jobs_for(copying_folder, "many"), *gradient_jobs(copying_folder)]
    status, logs = launch(2, [*jobs, ["die", *flags, "--save_dir", "lost"]])
    assert status != 0
    assert Path("lost/metrics.jsonl").exists(), logs[0][-2000:]
    assert (saved("lost"), saved("called")) == ([], ["2", "best"])
    assert "Traceback" not in logs[0]
    assert tensors_of("broken/model_7") == tensors_of("whole/model_7")
    assert_as_one_rank(cli, copying_folder, 2)
    assert "the number of ranks (was 2)" in cli("train", *flags, "--save_dir", "whole", "--resume").err
