import json
from pathlib import Path

import pytest

from unimo_sum import Summary, UserError, evaluate

pd, Dataset = pytest.importorskip("pandas"), pytest.importorskip("datasets").Dataset
SOURCES = ["新桥今日通车，市民出行更便捷。", "多家商场宣布降价。", "夜间有雨。", "无题"]
TITLES = ["新桥明日通车", "商场降价", "夜间有雨", None]
PREDICTIONS = ["新桥今日通车", "商场降价", None, "多余"]
TABLE = {"content": SOURCES, "title": TITLES, "prediction": PREDICTIONS}
ROWS = [dict(zip(TABLE, row, strict=True)) for row in zip(*TABLE.values(), strict=True)]


@pytest.fixture(scope="module")
def report():
    return evaluate(PREDICTIONS, TITLES, SOURCES)


def test_lists_with_missing_values(report):
    assert report.rouge[0] == pytest.approx(100 * (5 / 6 + 1 + 0) / 3)
    assert (report.to_dict()["rows_left_out"], report.to_dict()["opening"]) == (1, "first 8 characters")


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: [pd.Series(column, index=[7, 5, 3, 1], dtype="string") for column in (PREDICTIONS, TITLES, SOURCES)],
        lambda: [iter(PREDICTIONS), [(title,) for title in TITLES], tuple(SOURCES)],
        lambda: [ROWS, ROWS],
        lambda: [pd.DataFrame(TABLE)] * 3,
        lambda: [Dataset.from_dict(TABLE)] * 2,
        lambda: [Dataset.from_dict(TABLE)[column] for column in ("prediction", "title", "content")],
    ],
    ids=["Series", "iterables", "dicts", "DataFrame", "Dataset", "columns of a Dataset"],
)
def test_every_kind_of_input_gives_the_same_report(report, arguments):
    assert evaluate(*arguments()).to_dict() == report.to_dict()


def test_the_command_prints_and_writes_the_same(report, cli):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    assert cli("evaluate", "--predictions", "rows.jsonl", "--references", "rows.jsonl").out == f"{report}\n"
    evaluate(Path("rows.jsonl"), Path("rows.jsonl"), json=Path("scores.json"))
    assert json.loads(Path("scores.json").read_bytes()) | {"files": {}} == report.to_dict()


def test_summaries_bring_their_finished_flags():
    found = evaluate([Summary("新桥通车"), Summary("商场", finished=False)], ["新桥通车", ["降价", "商场"]]).to_dict()
    assert (found["scores"]["predictions"]["rouge_l"]["value"], found["faults"]["predictions"]["unfinished"]) == (
        100,
        50,
    )


def test_sources_are_cleaned_as_those_of_a_file_are(report):
    assert evaluate(PREDICTIONS, TITLES, [f"<p>{text}</p>" for text in SOURCES]).to_dict() == report.to_dict()


def test_keywords_are_the_flags():
    found = evaluate(["a b"], [{"gold": "b a"}], target_field="gold", metric_unit="char", baseline=["b a"]).to_dict()
    assert (found["unit"], found["difference"]["rouge_l"]["value"]) == ("char", -50)


def test_a_notebook_gets_the_page_in_a_frame(report):
    shown = report._repr_html_()
    assert shown.startswith("<iframe sandbox ")
    assert shown.count("<") == 2
    assert "商场降价" in shown


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ((["a"], ["a", "b"]), {}, UserError, "has 1 predictions, but `references` has 2 rows"),
        ((["a"], ["a"], ["a", "b"]), {}, UserError, "2 sources, 1 references"),
        (([{"summary": "a"}], ["a"]), {}, UserError, "no prediction column"),
        (({"prediction": ["a"]}, ["a"]), {}, TypeError, "dict is not rows"),
        ((["a"], ["a"]), {"unit": "char"}, TypeError, "no setting unit"),
        ((["a"], ["a"]), {"metric_unit": "token"}, ValueError, "metric_unit"),
    ],
)
def test_mistakes_are_named(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        evaluate(*arguments, **keywords)


@pytest.mark.parametrize("columns", [("content", "title"), ("content",), ("title",)])
def test_sorted_rows_are_matched_by_article_or_else_by_title(report, columns):
    table = [{name: row[name] for name in (*columns, "prediction")} for row in reversed(ROWS)]
    found = evaluate(table, ROWS, baseline=table[1:] + table[:1])
    assert found.rouge == report.rouge
    assert found.scores["baseline"] == found.scores["predictions"]


def test_sorted_rows_without_articles_are_matched_by_their_labels_or_refused():
    titles = ["新桥通车", "商场降价", "夜间有雨", "渡轮停航"]
    rows = [{"label": title, "predict": title} for title in reversed(titles)]
    assert evaluate(rows, titles).rouge.rouge_l == 100
    with pytest.raises(UserError, match="in another order"):
        evaluate([{"label": "渡轮复航", "predict": ""}, *rows[1:]], titles)


def test_an_article_matches_whatever_its_markup_and_its_columns_name(report):
    table = [{"正文": f"<p>{row['content']}</p>", "prediction": row["prediction"]} for row in reversed(ROWS)]
    assert evaluate(table, TITLES, SOURCES).rouge == report.rouge


def test_an_article_that_has_two_rows_is_told_apart_by_its_title():
    rows = [{"content": SOURCES[0], "title": title, "prediction": title} for title in ("新桥通车", "出行便捷")]
    assert evaluate(rows[::-1], rows).rouge.rouge_l == 100


def test_predictions_of_other_articles_are_refused_but_not_those_of_prompts(report):
    with pytest.raises(UserError, match="row 2 differs"):
        evaluate([ROWS[0], ROWS[1] | {"content": "渡轮停航。"}, *ROWS[2:]], ROWS)
    prompted = [{"input": f"请写标题：{row['content']}", "prediction": row["prediction"]} for row in ROWS]
    assert evaluate(prompted, ROWS).rouge == report.rouge


@pytest.mark.parametrize(("ours", "wanted"), [("predict", "label"), ("pred", "gold"), ("generated_text", "reference")])
def test_other_tools_names_for_the_columns(ours, wanted):
    Path("out.jsonl").write_text(json.dumps({"prompt": "请写标题", ours: "渡轮复航", wanted: "渡轮复航\n"}))
    assert evaluate("out.jsonl", "out.jsonl").rouge.rouge_l == 100


def test_sentence_marks_in_a_reference_are_not_taken_for_struck_out_text():
    marked = "<s> The ferry sails again . </s> <s> Fares stay . </s>"
    found = evaluate([marked, "降至99元"], [marked, "<p>降至<s>199</s>99元</p>"])
    assert [row.references for row in found.rows] == [["The ferry sails again .\nFares stay ."], ["降至99元"]]
    assert found.rouge.rouge_l == 100
