import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unimo_sum.errors import UserError
from unimo_sum.metrics.faults import Faults, is_copied, is_repetitive
from unimo_sum.metrics.paddlenlp_style import compute_metrics
from unimo_sum.metrics.report import build_report

SOURCE = "新桥今日通车，全长3公里，市民出行更便捷。"


@pytest.mark.parametrize(
    ("summary", "source", "expected"),
    [
        ("房价降价降价", "", True),
        ("新桥通车车车", "", True),
        ("新桥通车，市民说新桥通车", "", True),
        ("Rain delays the the match", "", True),
        ("天天向上", "", False),
        ("奖金10000000元", "", False),
        ("banana牌上市", "", False),
        ("the cat and the dog", "", False),
        ("网友：哈哈哈哈", "他只回了哈哈哈哈", False),
        ("网友：哈哈哈哈", "他没有回复", True),
        ("一步一步来", "改革要一步一步走", False),
    ],
)
def test_repetition(summary, source, expected):
    assert is_repetitive(summary, source) is expected


@pytest.mark.parametrize(
    ("summary", "expected"), [("新桥今日通车 全长3公里", True), ("新桥通车", False), ("", False), ("。", False)]
)
def test_wholly_copied(summary, expected):
    assert is_copied(summary, SOURCE) is expected


def test_faults_are_shares_of_the_scored_rows():
    report = build_report(
        ["未计入", " ", "新桥今日通车", "新桥通车通车", "新桥全长5公里"],
        [[]] + [["新桥通车"]] * 4,
        sources=["", *[SOURCE] * 4],
        finished=[False, True, True, False, True],
    )
    assert report.faults["predictions"] == Faults(4.75, 25, 25, 25, 25, 25)
    assert report.faults["references"] == Faults(4, 0, None, 0, 0, 0)


def test_what_was_not_given_is_unknown():
    report = build_report(["新桥通车"], [["新桥通车"]], sources=[""])
    assert report.faults["predictions"] == Faults(4, 0, None, 0, None, None)
    assert report.text().count("unknown") == 3
    assert list(report.scores) == ["predictions"]
    assert report.verdict.startswith("Without sources")


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("missing", [[], [""], [" \n"]])
def test_a_row_with_no_reference_is_left_out_and_counted(place, missing):
    rows = [("新桥今日通车", ["新桥明日通车"], "新桥"), ("降价", ["", "降价了"], "涨价")]
    with_gap = [*rows[:place], ("多余", missing, "多余"), *rows[place:]]
    whole, gapped = (
        build_report(ours, wanted, baseline=theirs)
        for ours, wanted, theirs in (zip(*rows, strict=True), zip(*with_gap, strict=True))
    )
    assert gapped.to_dict() == whole.to_dict() | {"rows_left_out": 1}
    assert "2 rows (1 with no reference left out)" in gapped.text()
    assert [row.number for row in gapped.rows] == [number for number in (1, 2, 3) if number != place + 1]


def test_no_reference_at_all_is_an_error():
    with pytest.raises(UserError, match="--target_field"):
        build_report(["a"], [[""]])


def test_a_bare_string_is_one_reference():
    assert build_report(["新桥通车"], ["新桥通车"]).rouge == (100, 100, 100)


def test_unequal_counts_are_both_named():
    with pytest.raises(UserError, match="1 predictions, 2 references"):
        build_report(["a"], [["a"], ["b"]])
    with pytest.raises(UserError, match="2 baseline predictions, 1 references"):
        build_report(["a"], [["a"]], baseline=["a", "b"])


def test_all_predictions_empty_scores_zero():
    report = build_report(["", ""], [["降价"], ["通车"]])
    assert {(score.value, score.low, score.high) for score in report.scores["predictions"].values()} == {(0, 0, 0)}
    assert report.paddlenlp == (0, 0, 0, 0)


def test_text_opens_with_paddlenlps_block_on_the_first_reference(capsys):
    compute_metrics(["新桥今日通车"], ["新桥明日通车"])
    text = build_report(["新桥今日通车"], [["新桥明日通车", "新桥今日通车"]]).text()
    assert text.startswith(capsys.readouterr().out)
    assert "100.00 [100.0, 100.0]" in text


def test_a_right_row_scores_full_marks_in_a_file_of_two_languages(caplog):
    titles = ["Heavy rain delays the final match again", "比赛推迟"]
    report = build_report(titles, titles)
    assert (report.unit, report.rouge, caplog.text) == ("mixed", (100, 100, 100), "")
    build_report(["rain", "?!"], ["rain", "?!"])
    assert "1 references have no words" in caplog.text


def test_a_difference_of_width_is_pointed_out_and_can_be_ignored():
    rows = ["票价涨2.5%", "新桥通车"], ["票价涨２．５％", "新桥通车"]
    report = build_report(*rows)
    assert report.rouge[2] == pytest.approx(100 * (3 / 7 + 1) / 2)
    assert "In 1 row, characters differ from the reference only in width" in str(report)
    assert "(ROUGE-L 100.00), run unimo-sum evaluate with --ignore_width" in str(report)
    ignoring = build_report(*rows, ignore_width=True)
    assert [score.value for score in ignoring.scores["predictions"].values()] == pytest.approx([100] * 5)
    assert "|width:ignored|" in ignoring.signature
    assert "--ignore_width" not in str(ignoring) + str(build_report(["涨2%，降"], ["跌3%，升"]))


@pytest.mark.parametrize(
    ("prediction", "rows", "outcome", "rouge_l"),
    [
        ("新桥通车", 10, "better", "100.0"),
        ("无", 10, "worse", "0.0"),
        ("新桥通车", 3, "not clearly better or worse", "100.0"),
        ("新桥今日通车", 10, "not clearly better or worse", "80.0"),
    ],
)
def test_the_verdict_follows_the_paired_test(prediction, rows, outcome, rouge_l):
    report = build_report([prediction] * rows, ["新桥通车"] * rows, sources=[SOURCE] * rows)
    assert report.verdict.startswith(
        f"The summaries are {outcome} than copying the opening (first 6 characters): "
        f"ROUGE-L {rouge_l} against 80.0 on {rows} rows, p = "
    )
    assert str(report).endswith(report.verdict)


def test_rows_with_no_source_do_not_count_against_the_opening():
    report = build_report(
        ["新桥今日通车"] * 2 + ["降价5元"] * 8, ["新桥通车"] * 2 + ["降价5元"] * 8, sources=[SOURCE] * 2 + [" "] * 8
    )
    found = report.to_dict()
    assert (found["rows_with_source"], found["difference_from_opening"]["rouge_l"]["value"]) == (2, 0)
    assert (report.faults["predictions"].copied, report.faults["predictions"].unsupported) == (100, 0)
    assert "80.0 against 80.0 on 2 rows" in report.verdict
    assert "Only 2 of the 10 rows came with a source" in str(report)


def test_scoring_chinese_by_english_words_warns(caplog):
    build_report(["rain"], [["rain"]], unit="word")
    assert not caplog.text
    assert build_report(["降价"], [["降价"]], unit="word").rouge == (0, 0, 0)
    assert "--metric_unit jieba" in caplog.text


@settings(max_examples=10)
@given(st.lists(st.tuples(st.text(), st.text().filter(str.strip), st.text()), min_size=1, max_size=4))
def test_any_text_gives_finite_scores_inside_their_intervals(rows):
    predictions, references, sources = zip(*rows, strict=True)
    report = build_report(predictions, [[text] for text in references], sources=sources)
    json.dumps(report.to_dict(), allow_nan=False)
    for score in list(report.scores["predictions"].values())[:3]:
        assert -1e-9 <= score.low - 1e-9 <= score.value <= score.high + 1e-9 <= 100 + 2e-9
