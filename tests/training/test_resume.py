import itertools
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.full_disk import room_for
from tests.tiny import ROOT, paddle, short_rows, write_rows
from tests.training.runs import logged, saved, state_of, tensors_of
from unimo_sum.summarizer import Summarizer
from unimo_sum.training import evaluation, step, trainer
from unimo_sum.training.run_folder import RunFolder, State
from unimo_sum.training.time_limit import TimeLimit

EVALUATE = "--do_eval --eval_file dev.jsonl"


@pytest.fixture
def before_step(monkeypatch):
    """Do something once, as the step of that number starts."""
    seed_step, actions = trainer.seed_step, {}
    monkeypatch.setattr(
        trainer, "seed_step", lambda seed, done: (actions.pop(done + 1, int)(), seed_step(seed, done))[1]
    )
    return actions.__setitem__


@pytest.mark.parametrize(
    ("number", "stop", "more"),
    [
        (signal.SIGTERM, 4, "--copy_head --freeze_layers 1 --num_layers 1"),
        (signal.SIGINT, 3, "--group_by_length --extend_vocab --fit_lengths --pad_vocab_to_multiple_of 64"),
        (signal.SIGINT, 2, "--max_tokens 150 --packing --eval_fraction 0.1"),
    ],
)
def test_a_stopped_run_resumes_to_the_same_bits(train, before_step, number, stop, more):
    more += " --max_steps 8 --logging_steps 1"
    train(more, "--save_dir whole")
    before_step(stop, lambda: [signal.raise_signal(number) for _ in range(3)])
    assert f"Stopped at step {stop}. Add --resume" in train(more, status=128 + number).err
    assert saved("run") == [str(stop)]
    train(more, "--resume")
    assert tensors_of("run/model_8") == tensors_of("whole/model_8")
    assert logged("run", "loss") == logged("whole", "loss")


def test_seed_and_dropout_decide_the_weights(train):
    for name, more in {"plain": "", "seed": "--seed 2", "dropout": "--dropout 0"}.items():
        train("--max_steps 2 --save_dir", name, more)
    assert len({tensors_of(f"{name}/model_2")[0] for name in ("plain", "seed", "dropout")}) == 3


def test_max_minutes_becomes_a_step_count_that_is_kept(train, monkeypatch):
    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=itertools.count(step=6).__next__))  # 6 s a step
    assert "will take 10 steps" in train("--max_minutes 1 --epochs 50 --save_steps 4").err
    expected = tensors_of("run/model_10")
    for name in ("model_8", "model_10"):
        shutil.rmtree(f"run/{name}")
    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    train("--max_minutes 1 --epochs 50 --save_steps 4 --resume --logging_steps 3")
    assert tensors_of("run/model_10") == expected
    assert list(logged("run", "loss")) == [6, 9, 10], "what was logged past the checkpoint is dropped"


def test_warm_up_fits_the_time_while_the_pace_is_still_being_measured(train, monkeypatch, before_step):
    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    before_step(8, lambda: signal.raise_signal(signal.SIGINT))
    train("--max_minutes 1 --max_steps 100000 --warmup_proportion 0.1 --logging_steps 1", status=130)
    rates = logged("run", "learning_rate")
    assert [rates[step] for step in range(3, 8)] == pytest.approx([1e-2 * done / 6 for done in range(2, 7)])


def test_a_run_ends_on_time_and_decayed_though_the_machine_slows(train, monkeypatch, before_step):
    clock = SimpleNamespace(now=0, pace=2)

    def monotonic():
        clock.now += clock.pace
        return clock.now

    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=monotonic))
    before_step(11, lambda: setattr(clock, "pace", 8))
    error = train("--max_minutes 1 --max_steps 900 --logging_steps 1").err
    assert "will take 30 steps" in error
    assert "for 15 steps, set by --max_minutes 1; --max_steps 900 would have taken 900" in error
    assert sum(logged("run", "seconds_per_step").values()) == 60
    assert logged("run", "learning_rate")[15] == pytest.approx(1e-2 / 15)


@pytest.mark.parametrize(
    ("paces", "steps"),
    [([1], 1000), ([1, 1.02], 1000), ([1] * 200 + [90] + [1] * 999, 911), ([1] * 200 + [0.5] * 999, 1000)],
    ids=["steady", "jitter", "one stall", "faster"],
)
def test_only_time_that_was_lost_costs_steps(paces, steps):
    state, paces = State({}, 10**6), itertools.cycle(paces)
    limit = TimeLimit(1000 / 60, state)
    while state.step < state.total_steps:
        state.step += 1
        limit.stepped(next(paces))
    assert state.step == pytest.approx(steps, abs=30)
    assert state.seconds < 1030


def test_a_pause_costs_its_own_time_and_does_not_end_the_run():
    state = State({}, 10**6)
    limit = TimeLimit(1000 / 60, state)
    while state.step < state.total_steps:
        state.step += 1
        limit.stepped(300 if state.step == 200 else 1)
    assert state.step == pytest.approx(700, abs=30)


def test_a_stopped_evaluation_is_done_on_resuming(train, monkeypatch, before_step):
    with monkeypatch.context() as patch:
        run = Summarizer.run

        def stopped(*args):
            signal.raise_signal(signal.SIGINT)
            return run(*args)

        before_step(1, lambda: patch.setattr(Summarizer, "run", stopped))
        assert "--resume" in train(EVALUATE, "--max_steps 2", status=130).err
    assert saved("run") == ["2"]
    report = train(EVALUATE, "--max_steps 2 --resume").out
    assert saved("run") == ["2", "best"]
    again = train(EVALUATE, "--max_steps 2 --resume")
    assert (again.out, " - step " in again.err) == (report, False), "a finished run only reports again"


def test_a_full_disk_and_a_kill_during_a_save_lose_nothing(train, flags, before_step):
    more = "--max_steps 6 --save_steps 2 --save_total_limit 1"
    train(more, "--save_dir whole")
    with ExitStack() as disk:
        before_step(3, lambda: disk.enter_context(room_for(100_000)))
        error = train(more, status=2).err
    assert "Could not save run/model_4" in error and "File too large" in error
    assert saved("run") == ["2"]

    killed_before_the_moments = (
        "import os; from unimo_sum import cli, utils;"
        "from unimo_sum.training import trainer;"
        "trainer.write_arrays = lambda *_: os.kill(os.getpid(), 9); cli.main()"
    )
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r}); {killed_before_the_moments}"
    process = subprocess.run([sys.executable, "-c", script, "train", *flags, *more.split(), "--resume"], timeout=120)
    assert process.returncode == -9
    assert saved("run") == ["2"]
    assert list(Path("run").glob(".partial*/model_4/model.safetensors"))
    train(more, "--resume")
    assert tensors_of("run/model_6") == tensors_of("whole/model_6")
    assert not list(Path("run").glob(".partial*"))


def test_the_best_and_the_last_are_kept_and_patience_runs_out(train, monkeypatch):
    right_rows, build_report = iter([1, 5, 3, 5, 4]), evaluation.build_report

    def scripted(texts, references, **more):
        right = next(right_rows)
        return build_report([row[0] * (at < right) for at, row in enumerate(references)], references, **more)

    monkeypatch.setattr(evaluation, "build_report", scripted)
    more = "--save_steps 1 --save_total_limit 1 --early_stopping_patience 3"
    assert "no new best in 3 evaluations since step 2" in train(EVALUATE, more).err
    assert saved("run") == ["2", "5", "best"]
    assert Path("run/model_best/model.safetensors").read_bytes() == tensors_of("run/model_2")[0]
    train(EVALUATE, more, "--resume")
    assert saved("run") == ["2", "5", "best"]


def test_runs_are_not_mixed(train):
    train("--max_steps 2 --resume")
    assert "holds the checkpoints of another run" in train("--max_steps 2", status=2).err
    assert "--batch_size (was 4), --max_steps (was 2)" in train("--max_steps 3 --batch_size 2 --resume", status=2).err
    assert "not both" in train("--overwrite --resume", status=2).err
    with RunFolder(Path("run")).claimed():
        assert "Another run is training" in train("--overwrite", status=2).err
    write_rows(Path("train.jsonl"), short_rows(20))
    assert "changed: the training rows" in train("--max_steps 2 --resume", status=2).err
    assert saved("run") == ["2"]

    Path("run/notes.txt").touch()
    train("--max_steps 1 --overwrite")
    assert (saved("run"), list(logged("run", "loss"))) == (["1"], [1])
    assert Path("run/notes.txt").exists()
    Path("run/model_1/training_state.json").unlink()
    assert "has training state" in train("--max_steps 1 --resume", status=2).err


def test_a_loss_that_is_not_finite_names_its_rows(train):
    from safetensors.numpy import load_file, save_file

    train("--max_steps 1 --save_dir first")
    weights = load_file("first/model_1/model.safetensors")
    weights["unimo.embeddings.position_embeddings.weight"][100:] = float("nan")
    save_file(weights, "first/model_1/model.safetensors", {"format": "np"})
    rows = short_rows(6)
    write_rows(Path("train.jsonl"), [{"content": "", "title": "空"}, *rows, {"content": "长" * 120, "title": "长"}])
    more = "--model_name_or_path first/model_1 --batch_size 1 --gradient_accumulation_steps 1"
    assert "on rows 8 of the training file" in train(more, status=2).err


def test_out_of_memory_names_flags_and_they_can_be_changed(train, before_step, monkeypatch):
    more, run = "--max_steps 3 --save_steps 1", step.Stepper.run
    before_step(2, lambda: monkeypatch.setattr(step.Stepper, "run", lambda *_: paddle.zeros([2**56])))
    assert "Out of memory. Halve --batch_size" in train(more, status=2).err
    monkeypatch.setattr(step.Stepper, "run", run)
    train(more, "--resume --recompute")
    assert state_of("run/model_3")["step"] == 3
