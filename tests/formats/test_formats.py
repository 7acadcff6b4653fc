"""What a release has stored must open in every later one. The model is tiny, and was trained on rows.jsonl alone."""

import json
import shutil
from pathlib import Path

import pytest

from tests.tiny import rows_of, write_rows
from tests.training.runs import logged, words
from unimo_sum import Summarizer
from unimo_sum.data.records import Record
from unimo_sum.data.spool import spool

TITLES = ["新桥今日通车", "老街夜市开放", "湖边公园开放", "南山车站停车"]
SCORES = [-0.058, -0.062, -0.062, -0.061]


@pytest.fixture(autouse=True)
def version_1(tmp_path):
    shutil.copytree(Path(__file__).with_name("v1"), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(("model", "tolerance"), [("run/model_40", 1e-3), ("export", 3e-2)])
def test_a_model_writes_what_it_wrote(model, tolerance):
    summaries = Summarizer.from_pretrained(model).summarize(row["content"] for row in rows_of("rows.jsonl"))
    assert [summary.text for summary in summaries] == TITLES
    assert [summary.score for summary in summaries] == pytest.approx(SCORES, abs=tolerance)


def test_a_run_goes_on_from_its_config_and_state(cli):
    assert cli(*words("train --config config.yaml --resume")).status == 0
    assert logged("run", "loss") == pytest.approx({41: 0.102, 42: 0.1018}, abs=1e-3)


def test_a_prediction_goes_on(cli):
    result = cli(*words("predict --model_name_or_path export --predict_file rows.jsonl --output_path out.txt --resume"))
    assert "Resuming after 4 rows" in result.err
    assert Path("out.txt").read_text(encoding="utf-8").splitlines() == TITLES


def test_a_run_whose_rows_have_markup_goes_on_with_them_as_they_were(cli):
    rows = [row | {"content": f"<p>{row['content']}</p>"} for row in rows_of("rows.jsonl")]
    write_rows(Path("rows.jsonl"), rows)
    state = json.loads(Path("run/model_40/training_state.json").read_text())
    as_written = (Record(row["content"], (row["title"],), row, 0) for row in rows)
    state["identity"]["the training rows"] = spool(as_written).fingerprint
    Path("run/model_40/training_state.json").write_text(json.dumps(state))
    for _ in range(2):  # the second time from a checkpoint of this release
        assert cli(*words("train --config config.yaml --resume")).status == 0
    assert logged("run", "loss")[41] > 0.2, "without the markup, it is 0.102"
    assert "Base model: not recorded" in Path("run/model_42/README.md").read_text()
