import json
from pathlib import Path
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from unimo_sum.data.reading import prediction_rows, read_records
from unimo_sum.data.settings import FileSettings
from unimo_sum.model.config import ModelConfig
from unimo_sum.prediction.output import deliver
from unimo_sum.prediction.row_warnings import PLAIN_WORDS, in_plain_words
from unimo_sum.summarizer import Plan, Summary

SHEET = "xl/worksheets/sheet2.xml"
FIRST = Summary("=1+1", -0.5, True, True, ("=1+1", " 乙\x07<&>"), ("12",))
SECOND = Summary("丙", -1.0, True, False, ("丙",))


def read_predictions(path, settings):
    return [row["prediction"] or "" for row in prediction_rows(path, settings)]


def predict(source, output="out.xlsx", summaries=(FIRST, SECOND), candidates=3, **flags):
    results = zip(read_records(source, FileSettings(**flags)), summaries, strict=True)
    deliver(results, output, Plan.of({"num_candidates": candidates}, ModelConfig()), None)


def rewrite(path, part, *replacements):
    with ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    for old, new in replacements:
        assert old.encode() in parts[part]
        parts[part] = parts[part].replace(old.encode(), new.encode())
    with ZipFile(path, "w") as package:
        for name, content in parts.items():
            package.writestr(name, content)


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
        ["<p>新桥通车</p>", "=LEN(A3)", "=1+1", " 乙_x0007_<&>", None, -0.5, True, warnings, "=1+1\n 乙_x0007_<&>"],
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
    assert read_predictions("out.xlsx", FileSettings()) == ["=1+1", "丙"]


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
    predict(path, summaries=[SECOND, Summary(), SECOND], candidates=1)
    assert [(row[0], row[1], row[4]) for row in values()[1:]] == [
        ("Rain fell.", "丙", None),
        (None, None, "There is no article to summarize."),
        ("It stopped.", "丙", None),
    ]


@pytest.mark.parametrize("cause", ["no header", "macros", "already has a column score", "several files"])
def test_what_cannot_be_kept_is_said(cause, caplog):
    rows = [["正文", "score"], ["甲", 1], ["乙", 2]][cause == "no header" :]
    path = workbook(rows, lambda sheet: "score" in cause and sheet.add_table(Table(displayName="T", ref="A1:B3")))
    if cause == "macros":
        rewrite(
            path,
            "[Content_Types].xml",
            ("openxmlformats-officedocument.spreadsheetml.sheet.main", "ms-excel.sheet.macroEnabled.main"),
        )
    times = 1 + (cause == "several files")
    predict([path] * times, summaries=[FIRST, SECOND] * times, source_field="1", sheet="稿件")
    assert cause in caplog.text
    assert read_predictions("out.xlsx", FileSettings()) == ["=1+1", "丙"] * times


def test_programs_get_fixed_phrases_and_lists(newsroom, caplog):
    predict(newsroom, "out.jsonl")
    row = json.loads(Path("out.jsonl").read_bytes().splitlines()[0])
    assert (row["warnings"], row["candidates"]) == (
        ["source shortened", "not in the source: 12"],
        list(FIRST.candidates),
    )
    assert "1 of 2 rows did not fit --max_seq_len" in caplog.text


@pytest.mark.parametrize("warning", PLAIN_WORDS)
def test_every_warning_has_words_in_both_languages(warning):
    assert in_plain_words([warning], chinese=True).endswith("。")
    assert in_plain_words([warning], chinese=False).endswith(".")
