import json
from pathlib import Path
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from tests.workbooks import rewrite
from unimo_sum.data.reading import prediction_rows, read_records
from unimo_sum.data.records import Record
from unimo_sum.prediction.output import deliver
from unimo_sum.prediction.row_warnings import WORDS, in_plain_words
from unimo_sum.prediction.streaming import own_share
from unimo_sum.settings import FileSettings
from unimo_sum.summarizer import Plan, Summary

SHEET = "xl/worksheets/sheet2.xml"
FIRST = Summary("=1+1", -0.5, True, True, ("=1+1", " 乙\x07<&>"), ("12",))
SECOND = Summary("丙", -1.0, True, False, ("丙",))


def read_predictions(path, settings):
    return [row["prediction"] or "" for row in prediction_rows(path, settings)]


def predict(source, output="out.xlsx", summaries=(FIRST, SECOND), candidates=3, **flags):
    written = iter(summaries)
    results = ((row, next(written) if row.source else Summary()) for row in read_records(source, FileSettings(**flags)))
    deliver(results, output, Plan.of({"num_candidates": candidates}), None)


def workbook(rows, change=lambda sheet: None):
    book = Workbook()
    book.active.append([3])
    chart = BarChart()
    chart.add_data(Reference(book.active, 1, 1))
    book.active.add_chart(chart)
    sheet = book.create_sheet("稿件")
    for row in rows:
        sheet.append(row)
    change(sheet)
    book.save("in.xlsx")
    return "in.xlsx"


def values(path="out.xlsx", **options):
    return [list(row) for row in load_workbook(path, **options).worksheets[-1].values]


@pytest.fixture
def newsroom():
    def styled(sheet):
        sheet.merge_cells("A1:B1")
        sheet["B2"].font = sheet["A4"].font = sheet["D3"].font = Font(bold=True)
        sheet.column_dimensions["A"].width = 70
        sheet.column_dimensions.group("B", "Z")
        sheet.freeze_panes = "A3"

    path = workbook([["五月"], ["正文", "字数"], ["<p>新桥通车</p>", "=LEN(A3)"], [], ["夜市开放", 4]], styled)
    rewrite(path, SHEET, ("<f>LEN(A3)</f><v></v>", "<f>LEN(A3)</f><v>11</v>"))  # as Excel saves it
    return path


def test_the_workbook_comes_back_whole(newsroom):
    predict(newsroom)
    warnings = "正文较长，只读了其中一部分。\n正文里没有“12”，请核对。"
    assert values()[1:] == [
        ["正文", "字数", "prediction", "candidate_2", "candidate_3", "score", "finished", "warnings", "candidates"],
        ["<p>新桥通车</p>", "=LEN(A3)", "=1+1", " 乙\\x07<&>", None, -0.5, True, warnings, "=1+1\n 乙\\x07<&>"],
        [None] * 9,
        ["夜市开放", 4, "丙", None, None, -1, True, None, "丙"],
    ]
    assert values(data_only=True)[2][1:3] == [11, "=1+1"]
    sheet = load_workbook("out.xlsx")["稿件"]
    assert (sheet["C2"].font.b, sheet["C3"].data_type, sheet.freeze_panes) == (True, "s", "A3")
    ranges = [(column.min, column.max) for column in sheet.column_dimensions.values()]
    assert (sheet.column_dimensions["A"].width, ranges) == (70, [*((n, n) for n in range(1, 10)), (10, 26)])
    with ZipFile(newsroom) as old, ZipFile("out.xlsx") as new:
        assert new.namelist() == old.namelist()
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == [SHEET]
    assert read_predictions("out.xlsx", FileSettings()) == ["=1+1", "", "丙"]


def test_editing_the_input_during_the_run_moves_no_row(newsroom):
    def summaries():
        workbook([["正文"], ["另一篇"]])
        yield from (FIRST, SECOND)

    predict(newsroom, summaries=summaries())
    assert values()[4][:3] == ["夜市开放", 4, "丙"]


def test_a_second_run_keeps_the_first_one(newsroom):
    predict(newsroom, candidates=1)
    predict("out.xlsx", "again.xlsx", [SECOND, FIRST], candidates=1)
    row = dict(zip(*values("again.xlsx")[1:3], strict=True))
    assert (row["input_prediction"], row["prediction"]) == ("=1+1", "丙")


def test_rows_and_cells_that_the_file_leaves_unnumbered_or_out():
    path = workbook([["content"], ["Rain fell."], [], ["It stopped."]])
    rewrite(path, SHEET, (' r="2"', ""), (' r="A2"', ""))
    predict(path, summaries=[SECOND, SECOND], candidates=1)
    assert [(row[0], row[1], row[4]) for row in values()[1:]] == [
        ("Rain fell.", "丙", None),
        (None, None, None),
        ("It stopped.", "丙", None),
    ]


def test_a_sheet_with_no_header_comes_back_with_the_others():
    predict(workbook([["甲", 1], ["乙", 2]]), source_field="1", sheet="稿件", candidates=1)
    assert [row[:3] for row in values()] == [["甲", 1, "=1+1"], ["乙", 2, "丙"]]
    assert len(load_workbook("out.xlsx").worksheets) == 2


def test_an_excel_table_keeps_its_names_through_two_runs():
    rows = [["正文", "score"], ["甲", 1], ["乙", 2]]
    predict(workbook(rows, lambda sheet: sheet.add_table(Table(displayName="T", ref="A1:B3"))), candidates=1)
    assert values()[0] == ["正文", "score", "prediction", "new_score", "finished", "warnings"]
    predict("out.xlsx", "again.xlsx", [SECOND, FIRST], candidates=1)
    assert values("again.xlsx")[0][:3] == ["正文", "score", "input_prediction"]
    assert list(load_workbook("again.xlsx")["稿件"].tables) == ["T"]
    assert read_predictions("again.xlsx", FileSettings()) == ["丙", "=1+1"]


@pytest.mark.parametrize("has_macros", [True, False])
def test_only_macros_are_left_out(caplog, has_macros):
    path, types = workbook([["正文"], ["甲"], ["乙"]]), "[Content_Types].xml"
    if has_macros:
        rewrite(
            path, types, ("openxmlformats-officedocument.spreadsheetml.sheet.main", "ms-excel.sheet.macroEnabled.main")
        )
        rewrite(
            path,
            "xl/_rels/workbook.xml.rels",
            ("</Rel", '<Relationship Id="v" Type="t" Target="vbaProject.bin"/></Rel'),
        )
        rewrite(path, "xl/vbaProject.bin", ("", "code"))
    else:  # as SheetJS declares in every file
        unused = '<Default Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>'
        rewrite(path, types, ("</Types>", unused + "</Types>"))
    predict(path)
    assert (len(load_workbook("out.xlsx").worksheets), "macros" in caplog.text) == (2, has_macros)
    with ZipFile("out.xlsx") as package:
        everything = b"".join(name.encode() + package.read(name) for name in package.namelist())
    assert b"vbaProject" not in everything and b"sheet.macroEnabled" not in everything


def test_empty_rows_come_back_as_they_were():
    path = workbook([["正文"], ["甲"], ["乙"]])
    empty = "".join(f'<row r="{n}" ht="9"><c r="A{n}" s="0"/><c r="B{n}"></c></row>' for n in range(4, 2500))
    rewrite(path, SHEET, ("</sheetData>", f'{empty}<row r="2500"/></sheetData>'))
    predict(path)
    with ZipFile("out.xlsx") as package:
        assert f'</row>{empty}<row r="2500"/></sheetData>'.encode() in package.read(SHEET)
    assert read_predictions("out.xlsx", FileSettings()) == ["=1+1", "丙"]


def test_formatted_numbers_are_written_as_numbers():
    predict(
        workbook([["正文", "n"], ["甲", 0.583]], lambda sheet: setattr(sheet["B2"], "number_format", "0%")), "o.jsonl"
    )
    assert json.loads(Path("o.jsonl").read_bytes())["n"] == 0.583


def test_further_candidates_are_checked_and_unwritten_rows_have_no_score(caplog):
    rows = [{"content": "事故造成3人受伤"}, {"content": ""}, {"content": ""}, {"content": "短"}]
    summaries = [Summary("3人受伤", -1, candidates=("3人受伤", "8人受伤")), Summary("短", notes=("short source",))]
    predict(rows, "out.jsonl", summaries)
    out = [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]
    assert out[0]["warnings"] == ["candidate 2 not in the source: 8人"]
    assert [row["score"] for row in out] == [-1, None, None, None]
    assert "empty summary: rows 2-3." in caplog.text
    assert in_plain_words(out[0]["warnings"][0], chinese=True) == "candidate_2: 正文里没有“8人”，请核对。"


@pytest.mark.parametrize("output", ["-", "out.txt"])
def test_a_warning_is_named_where_the_output_has_no_room_for_it(caplog, output):
    predict([{"content": "甲"}] * 2, output, [SECOND, FIRST])
    assert "Row 2: not in the source: 12" in caplog.text


def test_ranks_share_articles_evenly_whatever_lies_between_them():
    window = [Record("文" * size, (), {}, 1) for size in [90, 0, 10, 0, 50, 0, 50, 0]]
    assert [own_share(window, rank, 2) for rank in range(2)] == [[0, 2], [4, 6]]
    assert [own_share(window[:2], rank, 2) for rank in range(2)] == [[0], []]


def test_programs_get_fixed_phrases_and_lists(newsroom, caplog):
    predict(newsroom, "out.jsonl")
    row = json.loads(Path("out.jsonl").read_bytes().splitlines()[0])
    assert (row["warnings"], row["candidates"]) == (
        ["source shortened", "not in the source: 12"],
        list(FIRST.candidates),
    )
    assert "1 of 3 rows are too long for the model, and only part of them was read: row 3." in caplog.text
    assert "Row 3: not in the source: 12" in caplog.text


@pytest.mark.parametrize("warning", WORDS)
def test_every_warning_has_words_in_both_languages(warning):
    assert in_plain_words(warning, chinese=True).endswith("。")
    assert in_plain_words(warning, chinese=False).endswith(".")
