"""Version 2's samples: mask slots, the copy bias and the window embedding, on the rows of version 1."""

import shutil
from pathlib import Path

import pytest

from tests.tiny import rows_of
from tests.training.runs import logged, words
from unimo_sum import Summarizer

SCORES = [-0.637, -0.498, -0.463, -0.529]  # the model's own, without the search's prices


@pytest.fixture(autouse=True)
def version_2(tmp_path):
    shutil.copytree(Path(__file__).with_name("v2"), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(("model", "tolerance"), [("run/model_80", 1e-3), ("export", 3e-2)])
def test_a_model_writes_what_it_wrote(model, tolerance):
    rows, summarizer = rows_of("rows.jsonl"), Summarizer.from_pretrained(model)
    texts = [row["content"] for row in rows]
    assert [summary.text for summary in summarizer.summarize(texts)] == [row["title"] for row in rows]
    scores = [summary.score for summary in summarizer.summarize(texts, splice_penalty=0)]
    assert scores == pytest.approx(SCORES, abs=tolerance)


def test_a_run_goes_on_from_its_config_and_state(cli):
    assert cli(*words("train --config config.yaml --resume")).status == 0
    assert logged("run", "loss") == pytest.approx({81: 0.7894, 82: 0.8032}, abs=1e-3)


def test_a_ranker_chooses_what_it_chose():
    shutil.copy("rankers/sentence_rankers.json", "export")
    source = "新桥今日通车。市民从城北到火车南站的时间缩短一半。沿岸四个村的村民已连夜转移。全年营业收入同比增长。"
    (summary,) = Summarizer.from_pretrained("export").summarize(source, extractive=True, num_sentences=2)
    assert (summary.text, summary.score) == (
        "市民从城北到火车南站的时间缩短一半。全年营业收入同比增长。",
        pytest.approx(-0.4480, abs=1e-4),
    )
