"""Several kinds of summary from one model."""

from pathlib import Path

import pytest

from tests.tiny import write_rows
from unimo_sum import Summarizer, UserError, train
from unimo_sum.model.folder import ModelFolder
from unimo_sum.serving.schemas import SummarizeRequest

ROWS = [
    {"content": "据悉，新桥今日通车。市民说出行更便捷了。", "headline": "新桥通车", "title": "今日通车。出行便捷。"},
    {"content": "镇上的老街夜市开放了。顾客排起长队。", "headline": "夜市开放", "title": "老街开放。顾客排队。"},
    {"content": "湖边的公园今天开放，市民都来了。", "headline": "公园开放", "title": ""},
]
DEV = [{"content": "据悉，南山车站今日停车。", "headline": "车站停车", "title": "今日停车。请绕行。"}]
SETTINGS = {"copy_head": True, "learning_rate": 1e-2, "dropout": 0, "num_beams": 2, "threads": 1}


@pytest.fixture(scope="module")
def run(base_folder, tmp_path_factory):
    places = {"model_name_or_path": base_folder, "save_dir": tmp_path_factory.mktemp("tasks")}
    return train(ROWS, DEV, tasks=["headline", "title"], max_steps=110, **places | SETTINGS)


def test_the_task_picks_the_column_and_only_an_abstract_needs_a_full_stop(run):
    summarizer = Summarizer.from_pretrained(run.best_model, max_chars=12)
    for task, column in [("", "headline"), ("headline", "headline"), ("title", "title")]:
        found = [(each.text, each.finished) for each in summarizer.summarize(ROWS[:2], task=task)]
        assert found == [(row[column], True) for row in ROWS[:2]]
    assert summarizer.summarize(ROWS[:1], task="title", max_chars=8)[0].text == "今日通车。"
    assert [row.references for row in run.report.rows] == [["车站停车"]]
    assert SummarizeRequest(texts=[], task="title").task == "title"
    with pytest.raises(UserError, match="Give one of: headline, title"):
        summarizer.summarize(ROWS, task="lead")


def test_predict_scores_a_task_against_its_column(run, cli):
    rows = write_rows(Path("rows.jsonl"), ROWS[:2])
    result = cli("predict", "--model_name_or_path", run.best_model, "--predict_file", rows, "--task", "title")
    assert Path("predict.txt").read_text("utf-8").split() == [row["title"] for row in ROWS[:2]]
    assert "100.0" in result.out


def test_further_training_keeps_the_markers_and_can_read_windows(run):
    rows = [row | {"lead": row["content"][:5]} for row in ROWS]
    settings = SETTINGS | {"model_name_or_path": run.best_model, "max_steps": 1, "max_dec_len": 4}
    with pytest.raises(UserError, match="Give --tasks"):
        train([{"content": row["content"], "title": row["lead"]} for row in rows], do_eval=False, **settings)
    short = {"long_source": "windows", "max_seq_len": 18, "max_target_len": 8}
    folder = ModelFolder.open(train(rows, tasks=["lead", "headline"], **settings | short).best_model)
    assert (folder.config.tasks, folder.config.abstract_tasks) == (("headline", "title", "lead"), ("title",))
    assert folder.settings["task"] == "lead"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tasks": ["headline", "lead"]}, "has no column headline,lead"),
        ({"tasks": ["headline", "headline"]}, "once"),
        ({"tasks": ["headline"], "task": "title"}, "not among --tasks"),
        ({"tasks": ["headline"], "target_field": "title"}, "Leave --target_field out"),
    ],
)
def test_mistakes(base_folder, settings, message):
    with pytest.raises(UserError, match=message):
        train(ROWS, model_name_or_path=base_folder, **settings)
