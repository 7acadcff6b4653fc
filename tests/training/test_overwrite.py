"""`--overwrite`, and the paths that a run is given."""

import shutil
import signal
from pathlib import Path

import pytest

from tests.full_disk import room_for
from tests.tiny import ROOT
from tests.training.runs import logged, saved, tensors_of, words
from unimo_sum import Summarizer
from unimo_sum.training import trainer

NEW = "--config config.yaml --model_name_or_path start --max_steps 2 --save_steps 2"


@pytest.fixture(autouse=True)
def old_run(tmp_path, monkeypatch):
    """`run` holds a run of config.yaml at step 40 of 42, and `start` is a copy of its model."""
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(ROOT / "tests/formats/v1", tmp_path, dirs_exist_ok=True)
    for copy in ("start", "run/model_best", "run/model_2"):
        shutil.copytree(tmp_path / "run/model_40", tmp_path / copy)
    (tmp_path / "run/metrics.jsonl").write_text('{"step": 40, "loss": 0.1}\n')


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "more",
    [
        "--model_name_or_path run/model_40",
        "--model_name_or_path ~/run/model_best",
        "--model_name_or_path run/model_40/inner --save_dir ~/run/../run",
        "--model_name_or_path link",
        "--model_name_or_path links",
        "--tokenizer_name_or_path run/model_40",
        "--train_file run/model_40/rows.jsonl",
        "--config run/model_40/config.yaml",
    ],
)
def test_what_the_run_reads_is_never_deleted(cli, more):
    shutil.copytree("start", "run/model_40/inner")
    for name in ("rows.jsonl", "config.yaml"):
        shutil.copy(name, "run/model_40")
    Path("link").symlink_to("run/model_best")
    shutil.copytree(Path("run/model_40").resolve(), "links", copy_function=lambda old, new: Path(new).symlink_to(old))
    before = files_of("run")
    result = cli("train", *words(NEW, "--overwrite", more))
    assert (result.status, files_of("run")) == (2, before)
    assert "which this run reads" in result.err


@pytest.mark.parametrize("output", ["start/vocab.txt", "config.yaml"])
def test_nor_is_it_overwritten_by_the_dev_summaries(cli, output):
    assert "is an input file" in cli("train", *words(NEW, "--overwrite --do_eval --output_path", output)).err


def test_a_resumed_run_replaces_its_dev_summaries_only_if_nobody_has_changed_them(cli):
    command = words("train", NEW, "--save_dir new --eval_fraction 0.3 --output_path checked.csv --resume")
    assert [cli(*command).status for _ in range(2)] == [0, 0]
    Path("checked.csv").write_text("corrected")
    result = cli(*command)
    assert (result.status, Path("checked.csv").read_text()) == (2, "corrected")
    assert "checked.csv exists" in result.err and "--overwrite" not in result.err


def test_a_model_beside_the_checkpoints_may_be_the_start(cli):
    before = files_of(shutil.move("start", "run/start"))
    assert cli("train", *words(NEW, "--overwrite --model_name_or_path run/start --logging_steps 1")).status == 0
    assert (saved("run"), list(logged("run", "loss")), files_of("run/start")) == (["2"], [1, 2], before)


def test_a_failure_before_the_first_whole_checkpoint_leaves_the_old_run(cli):
    before = files_of("run")
    with room_for(4000):
        result = cli("train", *words(NEW, "--overwrite"))
    assert (result.status, files_of("run")) == (2, before)
    assert "The earlier run is as it was" in result.err


def test_a_stop_saves_the_new_run_and_says_how_to_go_on(cli, monkeypatch):
    monkeypatch.setattr(trainer, "seed_step", lambda *_: signal.raise_signal(signal.SIGINT) or 0)
    assert "Put --resume in place of --overwrite" in cli("train", *words(NEW, "--overwrite")).err
    assert saved("run") == ["1"]


def test_a_kill_at_any_rename_leaves_the_old_run_or_the_new(cli, monkeypatch):
    """A copy of the folder is what a kill would leave. benchmarks/kills.py sends real ones."""
    moments = {}

    def after_a_copy(rename):
        def renamed(*paths):
            names = frozenset(path.name for path in Path("run").iterdir() if not path.name.startswith(".partial"))
            if names not in moments:
                moments[names] = shutil.copytree("run", f"killed{len(moments)}")
            return rename(*paths)

        return renamed

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, after_a_copy(getattr(Path, name)))
        assert cli("train", *words(NEW, "--overwrite")).status == 0
    old, *new = moments.values()
    assert cli("train", *words("--config config.yaml --resume --save_dir", old)).status == 0
    assert saved(old) == ["2", "40", "42", "best"]
    assert len(new) >= 5
    for folder in new:
        assert "Resuming from" in cli("train", *words(NEW, "--resume --save_dir", folder)).err
        assert (saved(folder), list(Path(folder).glob(".*"))) == (["2"], [])
        assert tensors_of(f"{folder}/model_2") == tensors_of("run/model_2")
        assert 40 not in logged(folder, "loss")


def test_every_path_of_a_config_file_may_start_at_home(cli, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    paths = {"model_name_or_path": "start", "tokenizer_name_or_path": "start", "save_dir": "new", "json": "out.json"}
    paths |= dict.fromkeys(["train_file", "eval_file", "predict_file", "references"], "rows.jsonl")
    paths |= dict.fromkeys(["output_path", "predictions"], "titles.txt")
    Path("../home.yaml").write_text("".join(f"{name}: ~/{path}\n" for name, path in paths.items()))
    for command in ("train --do_train --do_eval --max_steps 1", "predict --overwrite", "evaluate"):
        assert cli(*words(command, "--config ~/home.yaml")).status == 0
    assert cli("inspect", "~/rows.jsonl").status == 0
    assert Summarizer.from_pretrained("~/new/model_1") and Path("../out.json").exists()
    assert list(Path().iterdir()) == []
