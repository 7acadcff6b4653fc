import datetime

import pytest
from openpyxl import load_workbook

from tests.workbooks import rewrite
from unimo_sum.data.cells import Formatted
from unimo_sum.errors import UserError

SHEET = "xl/worksheets/sheet1.xml"
ARTICLE = "新桥今日通车，全长一千二百米，市民出行更加便捷。" * 3
DAY = datetime.datetime(2024, 3, 8, 9, 5)


def test_cells_are_read_as_they_show(save, read):
    rows = [["新闻"], [], ["正文", "标题"], ["甲_x000D_\n乙", 2024], ["丙", "007"], ["丁", 7], ["戊", "#N/A"]]
    path = save("a.xlsx", {"说明": [["每周更新"]], "数据": [*rows, ["己_xD83D__xDE00__xD83D_", 0.58]]})
    book = load_workbook(path)
    book["数据"]["B6"].number_format, book["数据"]["B8"].number_format = "000", "0%"
    book.save(path)
    assert read(path, clean=False) == [("甲\n乙", "2024"), ("丙", "007"), ("丁", "007"), ("戊",), ("己😀\ufffd", "58%")]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.5835, "0.0%", "58.4%"),
        (2.5, "0", "3"),
        (1234.5, "#,##0.00", "1,234.50"),
        (-1234.5, "#,##0.0#", "-1,234.5"),
        (-45, "#,##0_);[Red](#,##0)", "(45)"),
        (45, '0"万元"', "45万元"),
        (45, "[$¥-804]#,##0.00", "¥45.00"),
        (45, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"??_);_(@_)', "$45"),
        (45, "0.00E+00", "45"),
        (5551234, "000-0000", "5551234"),
        (DAY, 'm"月"d"日"', "3月8日"),
        (DAY, 'yyyy"年"m"月"d"日";@', "2024年3月8日"),
        (DAY, "yyyy/mm/dd\\ h:mm", "2024/03/08 9:05"),
        (DAY, "[$-409]mmmm d, yyyy", "March 8, 2024"),
        (DAY.replace(hour=0, minute=0), "mm-dd-yy", "2024-03-08"),
    ],
)
def test_number_formats(value, number_format, shown):
    assert str(Formatted(value, number_format)) == shown


@pytest.mark.parametrize("header", [["正文", "标题"], ["正文"], ["正文", "新闻标题"], ["稿件"], [ARTICLE]])
def test_no_sheet_of_articles_is_passed_over(save, read, header):
    path = save("a.xlsx", {"May": [["正文", "标题"], ["甲", "乙"]], "June": [header, [ARTICLE], [ARTICLE]]})
    for flags in ({}, {"sheet": "July"}):
        with pytest.raises(UserError, match="--sheet: May, June"):
            read(path, **flags)
    assert read(path, sheet="may") == read(path, sheet="1") == [("甲", "乙")]


def test_notes_and_an_unfilled_sheet_need_no_choice(save, read, caplog):
    assert read(save("a.xlsx", {"a": [[ARTICLE]], "b": [["正文"], ["甲"]], "c": [["正文", "标题"]]})) == [("甲",)]
    assert "only sheet b is read. --sheet chooses another: a, c." in caplog.text


@pytest.mark.parametrize("value", ["<v></v>", "<v/>", "", "<v>0</v>"])
def test_a_formula_without_its_value_is_named_where_it_matters(save, read, value):
    path = save("a.xlsx", {"a": [["a", "content"], ["甲", "=A2&A2"], ["合计", "=SUBTOTAL(103,B2:B2)"]]})
    rewrite(path, SHEET, ("<v></v>", value))
    with pytest.raises(UserError, match=r"row 2: a formula's value is not saved.*\n.*save it"):
        read(path)
    assert read(path, source_field="a") == [("甲",), ("合计",)]
    rewrite(path, SHEET, ("<f>A2&amp;A2</f>" + value, "<v>7</v>"))
    assert read(path)[0] == ("7",)


def test_a_strict_workbook_is_named(save, read):
    path = save("a.xlsx", {"a": [["content"], ["甲"]]})
    rewrite(
        path, "_rels/.rels", ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument")
    )
    with pytest.raises(UserError, match="Strict Open XML"):
        read(path)


def test_a_workbook_that_unpacks_past_a_limit_is_refused(save, read, monkeypatch):
    path = save("a.xlsx", {"a": [["content"], ["x"]]})
    rewrite(path, SHEET, ("<t>x", "<t>" + "x" * 9_000_000))
    with pytest.raises(UserError, match="a cell that is over the limit of 8 MB"):
        read(path)
    monkeypatch.setattr("unimo_sum.data.readers.workbook.MAX_UNPACKED", 5_000_000)
    with pytest.raises(UserError, match="unpacks to over the limit of 5 MB"):
        read(path)
