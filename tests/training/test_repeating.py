"""run.yaml, and training on from an earlier run."""

import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import unimo_sum
from tests.tiny import rows_of, short_rows, write_rows
from tests.training.runs import logged, saved, tensors_of, words
from unimo_sum.training import trainer

NEW_ROWS = [row | {"content": row["content"][::-1]} for row in short_rows(40)]


def stored(model):
    return json.loads(Path(model, "unimo_sum.json").read_text())["settings"]


def test_a_timed_run_repeats_whatever_the_clock_says(train, cli, monkeypatch):
    def set_clock(*seconds):
        ticks = itertools.accumulate(itertools.chain(seconds, itertools.repeat(seconds[-1])))
        monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=ticks.__next__))

    set_clock(*[2] * 14, *[5] * 6, *[9] * 4, 7)
    more = "--config zh-cpu --max_minutes 1 --epochs 50 --logging_steps 1 --save_every_epoch false --dropout 0.1"
    assert train(more).err.count("The pace has changed") == 1
    assert len(yaml.safe_load(Path("run/run.yaml").read_bytes())["schedule"]) > 3
    set_clock(50)
    assert cli(*words("train --config run/model_best/run.yaml --save_dir again")).status == 0
    last = f"model_{max(logged('run', 'loss'))}"
    assert logged("again", "learning_rate") == logged("run", "learning_rate")
    assert (tensors_of(f"again/{last}"), stored(f"again/{last}")) == (tensors_of(f"run/{last}"), stored(f"run/{last}"))
    assert cli(*words("train --config run/run.yaml --save_dir short --max_steps 1")).status == 0
    assert saved("short") == ["1", "best"]


@pytest.mark.parametrize(
    ("file", "name", "flag"),
    [
        ("train.jsonl", "the training rows", "--train_file train.jsonl"),
        ("dev.jsonl", "the dev rows", "--eval_file dev.jsonl"),
        ("start/config.json", "the model", "--model_name_or_path start"),
    ],
)
def test_other_data_is_noticed(train, cli, base_folder, file, name, flag):
    shutil.copytree(base_folder, "start")
    train("--eval_file dev.jsonl --max_steps 1 --model_name_or_path start")
    Path(file).write_text(Path(file).read_text("utf-8").replace("，", "、").replace("relu", "gelu"), "utf-8")
    again = words("train --config run/run.yaml --save_dir again")
    refused, asked = cli(*again), cli(*again, *words(flag))
    assert (refused.status, f"have changed: {name}." in refused.err) == (2, True)
    assert (asked.status, f"these differ: {name}." in asked.err) == (0, True)


def test_a_model_keeps_its_lengths_and_decoding_unless_the_rows_need_more(copying_folder):
    before, quick = stored(copying_folder), {"config": "zh-cpu", "max_steps": 1, "do_eval": False}
    short = [row | {"title": row["title"][:5].ljust(5, "天")} for row in NEW_ROWS[:5]]
    assert stored(unimo_sum.train(short, model_name_or_path=copying_folder, **quick).best_model) == before
    long = [{"content": row["content"] * 5, "title": "今天" * 20} for row in short]
    after = stored(unimo_sum.train(long, model_name_or_path=copying_folder, save_dir="long", **quick).best_model)
    assert {name for name in after if after[name] != before[name]} == {"max_target_len", "max_dec_len"}


def test_the_starting_model_is_kept_if_it_is_clearly_better(copying_folder, capsys):
    old = unimo_sum.Summarizer.from_pretrained(copying_folder)
    titles = [summary.text for summary in old.summarize(NEW_ROWS)]
    rows = [row | {"title": title} for row, title in zip(NEW_ROWS, titles, strict=True)]
    run = unimo_sum.train(rows[:8], rows[8:], model_name_or_path=copying_folder, max_steps=2, learning_rate=1)
    closing = capsys.readouterr().err
    assert (run.best_model, run.report.rouge.rouge_l) == (str(copying_folder), pytest.approx(100))
    assert Path("checkpoints/dev_predictions.txt").read_text("utf-8").splitlines() == titles[8:]
    assert "The new model is WORSE" in closing
    assert f"The model to use is {copying_folder}\n" in closing


def test_old_and_new_are_compared_on_rows_that_neither_has_learnt(train, copying_folder):
    start = words("--max_steps 1 --learning_rate 0 --model_name_or_path", copying_folder)
    assert "both were scored on 0." in train("--eval_file dev.jsonl", *start).err  # it has learnt all of those

    write_rows(Path("new.jsonl"), NEW_ROWS)
    error = train(
        "--do_eval --save_dir mixed --output_path dev.out.jsonl --train_file train.jsonl new.jsonl", *start
    ).err
    assert "cannot be compared" in error
    held_out = {row["content"] for row in rows_of("dev.out.jsonl")}
    assert (len(held_out), held_out - {row["content"] for row in NEW_ROWS}) == (8, set())
    error = train("--eval_file new.jsonl --save_dir enough", *start).err
    assert "not clearly better or worse than the one that it started from" in error


def test_the_card_gives_the_ancestry_and_the_command(train, base_folder):
    train("--max_steps 2 --save_dir first")
    train("--max_steps 1 --model_name_or_path first/model_2 --train_file dev.jsonl")
    card = Path("run/model_1/README.md").read_text()
    runs = "- Then: 2 steps on 21 pairs from train.jsonl\n- Then: 1 steps on 7 pairs from dev.jsonl\n"
    assert f"- Base model: {base_folder.name}\n{runs}" in card
    assert "unimo-sum train --config FOLDER/run.yaml" in card


def test_corrections_are_learnt_only_when_named_and_mix_with_old_rows(train):
    write_rows(Path("corrected.jsonl"), [{"正文": row["content"], "prediction": row["title"]} for row in NEW_ROWS[:9]])
    assert "--target_field prediction" in train("--train_file corrected.jsonl", status=2).err
    train("--max_steps 1 --train_file corrected.jsonl train.jsonl --eval_file dev.jsonl --target_field prediction")
    assert "1 steps on 30 pairs" in Path("run/model_best/README.md").read_text()
