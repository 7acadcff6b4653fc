"""`unimo_sum.train`, as a program or a notebook calls it."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import unimo_sum
from tests.tiny import short_rows, write_rows
from tests.training.runs import state_of, tensors_of
from unimo_sum import recipes, utils

ROWS = short_rows(16)


@pytest.fixture
def quick(base_folder):
    return {"model_name_or_path": base_folder, "max_steps": 2, "batch_size": 4, "num_beams": 2, "max_dec_len": 6}


def test_rows_in_any_form_train_the_same_model(quick, tmp_path):
    import datasets
    import pandas

    files = [write_rows(tmp_path / "a.jsonl", ROWS[:5]), write_rows(tmp_path / "b.jsonl", ROWS[5:])]
    forms = [ROWS, files, pandas.DataFrame(ROWS), datasets.Dataset.from_list(ROWS)]
    runs = [unimo_sum.train(rows, save_dir=f"run{at}", do_eval=False, **quick) for at, rows in enumerate(forms)]
    assert len({tuple(tensors_of(run.best_model)) for run in runs}) == 1
    assert runs[0].report is None


def test_the_command_takes_several_files(train):
    write_rows(Path("more.jsonl"), short_rows(40)[29:])
    train("--train_file train.jsonl more.jsonl --epochs 1")
    assert state_of("run/model_4")["total_steps"] == 4  # 32 rows, 8 a step


def test_a_run_off_the_main_thread_gives_its_model_and_that_models_report(quick):
    with ThreadPoolExecutor() as pool:
        run = pool.submit(unimo_sum.train, ROWS[:12], ROWS[12:], **quick).result()
    summaries = unimo_sum.Summarizer.from_pretrained(run.best_model).summarize(row["content"] for row in ROWS[12:])
    assert [row.prediction for row in run.report.rows] == [summary.text for summary in summaries]
    assert [path.name for path in Path().iterdir()] == ["checkpoints"]
    again = unimo_sum.train(ROWS[:12], ROWS[12:], resume=True, **quick)
    assert (again.best_model, again.report.rouge) == (run.best_model, run.report.rouge)


def test_an_unknown_setting_is_a_type_error():
    with pytest.raises(TypeError, match="no setting minutes"):
        unimo_sum.train(ROWS, minutes=3)


def test_training_runs_the_examples_functions(train):
    names, seen = {*utils.__all__, "gen_encode"} - {"post_process_sum", "select_sum"}, set()
    import threading

    for module in (sys, threading):
        module.setprofile(lambda frame, *_: seen.add(frame.f_code.co_name))
    try:
        train("--max_steps 1 --do_eval --eval_file dev.jsonl")
    finally:
        for module in (sys, threading):
            module.setprofile(None)
    assert names - seen == set()


def test_a_recipe_fits_the_model_and_a_run_resumes_though_its_recipe_has_changed(quick, tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "RECIPES", tmp_path)
    recipe, settings = tmp_path / "mine.yaml", quick | {"config": "mine", "do_eval": False, "save_steps": 1}
    recipe.write_text("freeze_layers: 6\nlearning_rate: 0.01")
    whole = tensors_of(unimo_sum.train(ROWS, **settings).best_model)
    assert state_of("checkpoints/model_1")["identity"]["--freeze_layers"] == 1
    Path("checkpoints/model_2").rename("unbroken")
    recipe.write_text("learning_rate: 0.5\nweight_decay: 0.3")
    assert tensors_of(unimo_sum.train(ROWS, resume=True, **settings).best_model) == whole
