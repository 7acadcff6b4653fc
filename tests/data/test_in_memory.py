from pathlib import Path

import pytest

from unimo_sum.data.reading import read_records
from unimo_sum.data.spool import spool
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

ROWS = [{"正文": "新桥今日通车", "标题": "通车"}, {"正文": None, "标题": "无文"}, {"正文": "夜市开放", "标题": None}]
PAIRS = [("新桥今日通车", "通车"), ("", "无文"), ("夜市开放",)]


def pairs(data, **flags):
    return [(record.source, *record.references) for record in read_records(data, FileSettings(**flags))]


def test_dicts():
    assert pairs(ROWS) == pairs(iter(ROWS)) == PAIRS
    assert pairs([{"content": ("甲", "乙\ud83d")}]) == [("甲 乙\ufffd",)]


def test_a_data_frame():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(ROWS, index=[7, 7, 1])
    assert pairs(frame) == pairs(frame.convert_dtypes()) == PAIRS
    assert pairs(pandas.DataFrame([["乙", "甲"]]), source_field="1", target_field="0") == [("甲", "乙")]
    assert pairs(pandas.DataFrame({"text": [pandas.Series(["甲", "乙"]).to_numpy()]})) == [("甲 乙",)]


def test_a_dataset():
    datasets = pytest.importorskip("datasets")
    rows = datasets.Dataset.from_list(ROWS)
    assert pairs(rows) == PAIRS
    with pytest.raises(TypeError, match="take one"):
        pairs(datasets.DatasetDict(train=rows))


def test_each_file_has_its_own_columns(save):
    files = [Path(save("a.csv", "标题,正文\n乙,甲\n")), save("b.jsonl", '{"article": "丙", "summary": "丁"}')]
    assert pairs(files) == [("甲", "乙"), ("丙", "丁")]
    assert spool(read_records(files[:1], FileSettings())).fingerprint == (
        spool(read_records([{"content": "甲", "title": "乙"}], FileSettings())).fingerprint
    )


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([], UserError, "The list has no rows"),
        ([{"稿件": "甲"}], UserError, "no column for the article(.|\n)*稿件"),
        ([("甲", "乙")], TypeError, "Row 1 is a tuple"),
        (["新桥今日通车" * 99], UserError, "Check the path"),
    ],
)
def test_mistakes(data, error, message):
    with pytest.raises(error, match=message):
        pairs(data)
