import csv
import json
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import load_workbook

from unimo_sum.data.reading import prediction_rows
from unimo_sum.data.records import Record
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.writing import check_writable, write_predictions
from unimo_sum.errors import UserError

TABLES = ["jsonl", "json", "csv", "tsv", "xlsx", "csv.gz"]
AWKWARD = [
    "=1+1",
    "'",
    "-3",
    "@",
    "_x000D_",
    "_x005F",
    "#N/A",
    '"',
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    " ",
    "007",
    "新桥",
    "\x07",
]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)


def read_predictions(path, settings):
    return [row["prediction"] or "" for row in prediction_rows(path, settings)]


def result(prediction, row=None, **added):
    return Record("", (), row or {"content": ""}, 1), {"prediction": prediction, **added}


@pytest.mark.parametrize("suffix", TABLES)
@given(texts=st.lists(TEXTS, max_size=4))
@example(texts=["", "甲", ""])
@example(texts=["a\nb\t", "c"])
def test_predictions_come_back_exactly(tmp_path_factory, suffix, texts):
    path = str(tmp_path_factory.getbasetemp() / f"exact.{suffix}")
    write_predictions(path, map(result, texts))
    assert read_predictions(path, FileSettings(encoding="gb18030")) == texts


def test_plain_output_is_one_line_a_row(tmp_path, capsys):
    results, path = [result(text) for text in ("", "甲\r\n乙\u2028丙", "")], tmp_path / "new/p.txt"
    write_predictions(str(path), results)
    write_predictions("-", results)
    assert path.read_bytes().decode() == capsys.readouterr().out == "\n甲 乙 丙\n\n"
    assert read_predictions(str(path), FileSettings()) == ["", "甲 乙 丙", ""]


def test_stdout_has_each_line_before_the_next_is_made(capsys):
    def results():
        yield result("甲")
        assert capsys.readouterr().out == "甲\n"

    write_predictions("-", results())


def test_no_input_column_is_lost(tmp_path):
    results = [
        result("甲", {"score": 5, "input_score": 4}, score=-0.5, warnings=[]),
        result("乙", {"prediction": "旧"}, score=float("-inf"), warnings=["短"]),
    ]
    write_predictions(str(tmp_path / "p.jsonl"), results)
    assert [json.loads(line) for line in (tmp_path / "p.jsonl").read_bytes().splitlines()] == [
        {"input_input_score": 5, "input_score": 4, "prediction": "甲", "score": -0.5, "warnings": []},
        {"input_prediction": "旧", "prediction": "乙", "score": None, "warnings": ["短"]},
    ]
    write_predictions(str(tmp_path / "p.csv"), results)
    assert list(csv.reader((tmp_path / "p.csv").read_text("utf-8").splitlines()))[1:] == [
        ["5", "4", "", "甲", "-0.5", ""],
        ["", "", "旧", "乙", "", '["短"]'],
    ]


def test_spreadsheets_see_text_not_formulas(tmp_path):
    results = [result("=1+1", {"=name": "@甲", "id": 4321098765432109876, "change": "-3.5"}, score=-0.5)]
    write_predictions(str(tmp_path / "p.csv"), results)
    header, row = (tmp_path / "p.csv").read_text("utf-8").splitlines()
    assert header.startswith('\ufeff"\'=name"')
    assert next(csv.reader([row])) == ["'@甲", "4321098765432109876", "-3.5", "'=1+1", "-0.5"]
    write_predictions(str(tmp_path / "p.xlsx"), results)
    cells = [(cell.value, cell.data_type) for cell in load_workbook(tmp_path / "p.xlsx").active[2]]
    assert cells == [("@甲", "s"), ("4321098765432109876", "s"), ("-3.5", "s"), ("=1+1", "s"), (-0.5, "n")]


def test_a_cell_too_long_for_excel_is_reported(tmp_path, caplog):
    write_predictions(str(tmp_path / "p.xlsx"), [result("甲", {"content": "长" * 40_000})])
    assert "1 cells were cut" in caplog.text


@pytest.mark.parametrize("suffix", TABLES)
def test_the_output_serves_as_references(tmp_path, read, suffix):
    path = str(tmp_path / f"p.{suffix}")
    write_predictions(path, [result("丁", {"content": "=甲", "title": "-乙", "references": ["丙"]})])
    assert read(path) == [("=甲", "-乙", "丙")]
    write_predictions(path, [result("丁", {"column_1": "x", "column_2": "甲", "column_3": "乙"})])
    assert read(path, source_field="2", target_field="3") == [("甲", "乙")]


@pytest.mark.parametrize("suffix", ["txt", *TABLES])
def test_a_failed_run_leaves_the_old_file(save, suffix):
    def results():
        yield result("甲")
        raise KeyboardInterrupt

    path = Path(save(f"p.{suffix}", "old"))
    with pytest.raises(KeyboardInterrupt):
        write_predictions(str(path), results())
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "cause"), [("", "is a folder"), ("a/p.txt", "not a folder"), ("p.xls", "format")])
def test_unwritable_paths(save, name, cause):
    with pytest.raises(UserError, match=cause):
        check_writable(str(Path(save("a", "")).parent / name))


def test_predictions_from_elsewhere(save):
    for name, content in {"a.json": '["甲", ""]', "a.out": '{"prediction": "甲"}\n{"prediction": null}\n'}.items():
        assert read_predictions(save(name, content), FileSettings()) == ["甲", ""]
    with pytest.raises(UserError, match="as UTF-8"):
        read_predictions(save("a.txt", "新桥通车".encode("gb18030")), FileSettings())


def test_more_rows_than_a_sheet_holds_are_refused_beforehand():
    check_writable("out.xlsx", 1_048_575)
    with pytest.raises(UserError, match="at most 1,048,576 rows"):
        check_writable("out.xlsx", 1_048_576)  # the header takes one
