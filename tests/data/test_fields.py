import json

import pytest

from unimo_sum.data.reading import read_records
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

ARTICLE = "新桥今日通车，全长一千二百米，市民出行更加便捷。"
BOTH_FLAGS = "--source_field and --target_field"


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "names",
    [
        "source target",
        "TEXT Summary",
        "article abstract",
        "正文 标题",
        "content summary",
        "abstract title",
        "正文 摘要",
        "article summarization",
    ],
)
def test_usual_names(save, read, names):
    source, target = names.split()
    assert read(save("a.jsonl", json_lines({target: "乙", "id": 1, source: "甲"}))) == [("甲", "乙")]
    assert read(save("a.csv", f"id, {target} ,{source}\n1,乙,甲\n")) == [("甲", "乙")]


@pytest.mark.parametrize(
    "header", ["content,title,summary", "source,content,title", "article,abstract,title", "content,title,title"]
)
def test_two_readings_need_a_choice(save, read, header):
    path = save("a.csv", f"{header}\n甲,乙,丙\n")
    with pytest.raises(UserError, match=BOTH_FLAGS):
        read(path, need_target=True)
    assert read(path, source_field="1", target_field="3") == [("甲", "丙")]


def test_a_doubt_about_an_unneeded_column_only_warns(save, read, caplog):
    assert read(save("a.csv", "content,title,summary\n甲,乙,丙\n")) == [("甲",)]
    assert BOTH_FLAGS in caplog.text


def test_names_of_your_own(save, read, caplog):
    path = save("a.csv", "一月\n稿件,Head Line\n甲,乙\n")
    assert read(path, source_field="稿件", target_field="head_line") == [("甲", "乙")]
    with pytest.raises(UserError, match=r"no column 稿子(.|\n)*稿件"):
        read(path, source_field="稿子")
    assert read(path, source_field="稿件", target_field="typo") == [("甲",)]
    assert "no column typo" in caplog.text


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.csv"])
def test_no_header(save, read, name):
    path = save(name, f"title\t{ARTICLE}\ntitle\t丙, 丁\t戊\ntitle\t己\t庚\n")
    assert read(path, source_field="2", target_field="3") == [(ARTICLE,), ("丙, 丁", "戊"), ("己", "庚")]


def test_no_header_and_no_flags_shows_the_columns(save, read):
    with pytest.raises(UserError, match=f'{BOTH_FLAGS}.*\n.*1: "x", 2: "甲", 3: "乙"'):
        read(save("a.tsv", "x\t甲\t乙\ntext\t丙\t丁\n"))


@pytest.mark.parametrize(
    ("above", "first"),
    [
        ("编号,稿件\n", []),
        (",story\n", []),
        ("五月来稿\n编号,稿件\n", []),
        ("7,暂无\n", ["暂无"]),
        ("a,已停电。\n", ["已停电。"]),
    ],
)
def test_with_numbered_fields_an_unknown_header_is_no_article(save, read, above, first):
    article = "新桥今日通车" * 5
    path = save("a.csv", above + f"8,{article}\n" * 2)
    assert read(path, source_field="2") == [(text,) for text in [*first, article, article]]


def test_rows_that_lack_a_field_keep_their_place(save):
    rows = [{"content": "甲"}, {"title": "乙"}, {"content": None, "title": float("nan")}, {"content": "丙", "title": 0}]
    path = save("a.jsonl", "\n" + json_lines(*rows))
    for need_target in (False, True):
        records = read_records(path, FileSettings(), need_target=need_target)
        found = [(record.number, record.source, record.references) for record in records]
        assert found == [(2, "甲", ()), (3, "", ("乙",)), (4, "", ()), (5, "丙", ("0",))]


def test_a_file_with_no_titles_cannot_train(save, read):
    with pytest.raises(UserError, match="no column for the summary"):
        read(save("a.jsonl", json_lines({"content": "甲"})), need_target=True)


def test_a_corpus_own_name_gives_way_to_a_usual_one(save, read):
    assert read(save("a.csv", "content,summarization,title\n甲,乙,丙\n"), need_target=True) == [("甲", "丙")]


def test_an_article_in_the_instruction(save, read):
    rows = [
        {"instruction": ARTICLE, "input": "", "output": "通车"},
        {"instruction": "拟题", "input": "甲", "output": "乙"},
    ]
    for row in (rows[0], {"instruction": ARTICLE, "output": "通车"}):
        with pytest.raises(UserError, match="--source_field instruction"):
            read(save("a.jsonl", json_lines(row)))
    assert read(save("a.jsonl", json_lines(*rows))) == [("", "通车"), ("甲", "乙")]


def test_steering_columns_are_never_taken_for_the_article(save, read):
    with pytest.raises(UserError, match="such as --source_field 稿件"):
        read(save("a.jsonl", json_lines({"prefix": ARTICLE, "keywords": [ARTICLE], "稿件": "甲"})))


def test_a_field_may_appear_after_many_other_keys(save, read):
    rows = [{"content": "甲", f"key{number}": 1} for number in range(50)]
    assert read(save("a.jsonl", json_lines(*rows, {"content": "甲", "题": "乙"})), target_field="题")[-1] == (
        "甲",
        "乙",
    )


def test_several_references(save, read):
    rows = [
        {"content": "甲", "references": ["丙", " ", "乙"], "title": "乙"},
        {"content": ["One.", "Two."], "title": ["乙", "丙"]},
    ]
    assert read(save("a.jsonl", json_lines(*rows))) == [("甲", "乙", "丙"), ("One. Two.", "乙\n丙")]
    rows[1:] = [{"content": "甲", "title": ["乙", "丙"]}, {"content": ["甲"], "references": ["乙", "丙"]}]
    assert read(save("a.jsonl", json_lines(*rows))) == [("甲", "乙", "丙")] * 3
    assert read(save("a.jsonl", json_lines(rows[0])), target_field="title") == [("甲", "乙")]
    assert read(save("a.csv", "content,a,b\n甲,乙,丙\n"), target_field="b,a") == [("甲", "丙", "乙")]
    assert read(save("a.csv", 'content,references\n甲,"[""乙"",""丙""]"\n')) == [("甲", "乙", "丙")]


def test_several_files_may_name_their_columns_differently(save):
    old = save("old.csv", "正文,标题\n甲,乙\n")
    corrected = save("new.xlsx", {"稿": [["稿件", "title", "prediction"], ["丙", "旧", "丁"]]})
    other = save("other.jsonl", json_lines({"news": "戊", "title": "己"}))

    def pairs(files, **flags):
        return [(row.source, *row.references) for row in read_records(files, FileSettings(**flags), need_target=True)]

    found = pairs([old, corrected, other], source_field="稿件,news", target_field="prediction")
    assert found == [("甲", "乙"), ("丙", "丁"), ("戊", "己")]
    with pytest.raises(UserError, match="no column typo"):
        pairs([old, corrected], source_field="稿件", target_field="typo")


def test_machine_headlines_are_never_taken_for_titles_unasked(save, read):
    path = save("a.csv", "content,prediction,score\n甲,乙,-1\n")
    with pytest.raises(UserError, match="corrected, give --target_field prediction"):
        read(path, need_target=True)
    assert (read(path), read(path, target_field="prediction")) == ([("甲",)], [("甲", "乙")])
