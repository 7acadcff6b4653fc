"""With no special flag, a run replaces nothing of the user's, and its scores can be trusted."""

import json
import logging
from pathlib import Path

import pytest

import unimo_sum
from tests.stock import load_stock
from tests.tiny import rows_of, short_rows, write_rows
from tests.training.runs import logged, saved, tensors_of, words
from unimo_sum.training import dataset

DEV = "--eval_file dev.jsonl --max_steps 1"


def test_dev_summaries_go_into_save_dir_and_another_output_is_not_replaced(train):
    Path("predict.txt").write_text("mine")
    train(DEV)
    assert len(Path("run/dev_predictions.txt").read_text("utf-8").splitlines()) == 7
    assert "predict.txt exists" in train(DEV, "--save_dir other --output_path predict.txt", status=2).err
    assert Path("predict.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["metrics.jsonl", "curve.png", "run.yaml", "dev_predictions.txt", "visualdl"])
@pytest.mark.parametrize("more", ["", "--overwrite", "--resume"])
def test_a_users_file_with_the_name_of_a_runs_is_left_alone(train, name, more):
    Path(name).write_text("mine")
    assert f"would replace {name}" in train(DEV, "--save_dir .", more, status=2).err
    assert Path(name).read_text() == "mine"


def test_a_run_that_failed_before_its_first_save_may_be_started_again(train, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("unimo_sum.training.trainer.seed_step", lambda *_: Path("missing").read_text())
        train("--max_steps 1", status=2)
    assert Path("run/metrics.jsonl").exists()
    train("--max_steps 1")


def test_lengths_and_vocabulary_fit_the_rows_with_no_config(cli, base_folder):
    rows = [{"content": f"{row['content']}犇“鑫”" * 3, "title": f"犇{'今天' * 20}"} for row in short_rows(8)]
    write_rows(Path("train.jsonl"), rows)
    result = cli(*words("train --train_file train.jsonl --max_steps 1 --model_name_or_path", base_folder))
    assert (result.status, "warning" in result.err) == (0, False)
    stored = json.loads(Path("checkpoints/model_1/unimo_sum.json").read_text())["settings"]
    assert stored["max_target_len"] == 41 + 2
    assert stored["max_dec_len"] >= 1.25 * 41
    assert load_stock("checkpoints/model_1")[1].tokenize("犇") == ["犇"]


def test_fitted_lengths_give_way_to_those_that_are_given(train):
    write_rows(Path("train.jsonl"), [{"content": row["content"] * 9, "title": "今天" * 30} for row in short_rows(4)])
    train("--max_steps 1 --max_seq_len 40 --max_dec_len 6")
    stored = json.loads(Path("run/model_1/unimo_sum.json").read_text())["settings"]
    assert [stored[name] for name in ("max_seq_len", "max_target_len", "max_dec_len", "min_dec_len")] == [40, 20, 6, 3]


def test_an_eval_file_is_evaluated_unless_that_is_declined(train):
    assert "ROUGE-L" in train(DEV).out
    assert train(DEV, "--do_eval false --save_dir other").out == ""
    assert (saved("run"), saved("other")) == (["1", "best"], ["1"])


def test_dev_articles_are_not_trained_on(train):
    train(DEV, "--save_dir apart")
    reprints = [row | {"content": row["content"] + "！"} for row in rows_of("dev.jsonl")[:3]]
    write_rows(Path("train.jsonl"), [*reprints, *rows_of("train.jsonl")])
    assert "Left out 3 of 24 training rows" in train(DEV).err
    assert tensors_of("run/model_1") == tensors_of("apart/model_1")

    result = train("--eval_file train.jsonl --max_steps 1 --save_dir same")
    assert (result.out, saved("same"), "there is no verdict" in result.err) == ("", ["1"], True)


def test_a_recipe_thins_only_large_files(base_folder, monkeypatch, caplog):
    monkeypatch.setattr(dataset, "SMALL_FILE", 10)
    rows = [{"content": row["content"], "title": row["content"][:5]} for row in short_rows(16)]
    for number in (0, 1, 15):
        rows[number]["title"] = "鑫犇龘"
    small, large = write_rows(Path("small.jsonl"), rows[:6]), write_rows(Path("large.jsonl"), rows[6:])
    settings = {"config": "zh-cpu", "model_name_or_path": base_folder, "max_steps": 1, "do_eval": False}
    for name, files, kept in [("small", [small], 6), ("both", [small, large], 15)]:
        run = unimo_sum.train(files, save_dir=name, **settings)
        assert f"| {kept} rows |" in Path(run.best_model, "README.md").read_text()


def test_a_run_shows_what_was_changed_a_line_for_each_evaluation_and_one_report(train):
    result = train("--eval_file dev.jsonl --max_steps 2 --save_steps 1")
    assert "batch_size: 4\n" in result.err
    assert "beta1" not in result.err
    assert result.err.count(" - ROUGE-1/2/L: ") == len(logged("run", "dev_loss")) == 2
    assert result.out.count("rouge-1:") == 1


def test_a_null_handler_silences_a_run(base_folder, capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger("unimo_sum"), "handlers", [logging.NullHandler()])
    monkeypatch.setattr(logging.getLogger("unimo_sum"), "propagate", False)
    unimo_sum.train(short_rows(6), model_name_or_path=base_folder, max_steps=1, num_beams=1)
    assert tuple(capsys.readouterr()) == ("", "")
