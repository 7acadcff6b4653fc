import csv
import gc
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import load_workbook

from tests.full_disk import room_for
from unimo_sum.data.reading import prediction_rows
from unimo_sum.data.records import Record
from unimo_sum.data.writing import check_writable, fitting_a_sheet, write_predictions
from unimo_sum.errors import UserError
from unimo_sum.runtime.atomic import NO_ROOM
from unimo_sum.settings import FileSettings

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
    " ",
    "007",
    "新桥",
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
    write_predictions(path, [result(text, finished=True) for text in texts])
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


@pytest.mark.parametrize(
    ("rows", "limit"),
    [
        ([{"content": "长" * 40_000}], "32,767 characters"),
        ([{"content": "😀" * 17_000}], "32,767 characters"),
        ([{"sentences": ["长" * 20_000] * 2}], "32,767 characters"),
        ([dict.fromkeys(map(str, range(16_384)))], "16,384 columns"),
        ([{"content": "甲"}] * 5, "5 rows"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, monkeypatch, rows, limit):
    monkeypatch.setattr("unimo_sum.data.writing.EXCEL_ROWS", 5)
    results = [result("甲", row) for row in rows]
    with pytest.raises(UserError, match=rf"at most {limit}.*\.jsonl"):
        list(fitting_a_sheet((record for record, _ in results), 1))
    with pytest.raises(UserError, match=limit):
        write_predictions("p.xlsx", results)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["txt", *TABLES[:-1]])
def test_controls_are_never_written_raw(suffix):
    text = "甲\x1b[2J\u202e乙"
    write_predictions(f"p.{suffix}", [result(text, {text: text})])
    written = (
        str(list(load_workbook("p.xlsx").active.values)[1]) if suffix == "xlsx" else Path(f"p.{suffix}").read_text()
    )
    assert "\x1b" not in written and "\u202e" not in written
    assert read_predictions(f"p.{suffix}", FileSettings()) == [text if "json" in suffix else "甲\\x1b[2J\\u202e乙"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("room", [30_000, 50_000, 70_000])
def test_a_full_temporary_folder_is_named(room):
    results = [result("甲", dict.fromkeys("abcdefghij", "a"))] * 150
    with room_for(room), pytest.raises(OSError) as raised:
        write_predictions("p.xlsx", results)
    assert (raised.value.errno in NO_ROOM, raised.value.filename) == (True, tempfile.gettempdir())
    del raised
    gc.collect()  # an unfinished generator of openpyxl's would complain now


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
    assert read_predictions(save("b.csv", 'prediction\n甲\n""\n'), FileSettings()) == ["甲", ""]
    for name, content in {"a.json": '["甲", ""]', "a.out": '{"prediction": "甲"}\n{"prediction": null}\n'}.items():
        assert read_predictions(save(name, content), FileSettings()) == ["甲", ""]
    with pytest.raises(UserError, match="as UTF-8"):
        read_predictions(save("a.txt", "新桥通车".encode("gb18030")), FileSettings())
