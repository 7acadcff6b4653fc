import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unimo_sum.errors import UserError
from unimo_sum.metrics.faults import Faults, is_copied, is_repetitive
from unimo_sum.metrics.paddlenlp_style import compute_metrics
from unimo_sum.metrics.report import build_report, compare_systems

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


def test_english_rows_do_not_show_paddlenlps_scores_of_letters():
    report = build_report(["stop the rain"], ["pots in a hat"])
    assert report.paddlenlp.rouge_1 > 0.8
    assert "PaddleNLP" not in str(report) + report._repr_html_()
    assert str(report).startswith("Standard scores on words")


def test_a_right_row_scores_full_marks_in_a_file_of_two_languages():
    titles = ["Heavy rain delays the final match again", "比赛推迟", "?!"]
    report = build_report(titles, titles)
    assert (report.unit, report.rouge, report.left_out) == ("mixed", (100, 100, 100), 1)


def test_width_counts_only_if_asked():
    rows = ["票价涨2.5%", "新桥通车"], ["票价涨２．５％", "新桥通车"]
    assert [score.value for score in build_report(*rows).scores["predictions"].values()] == pytest.approx([100] * 5)
    strict = build_report(*rows, ignore_width=False)
    assert strict.rouge.rouge_l == pytest.approx(100 * (3 / 7 + 1) / 2)
    assert "|width:counts|" in strict.signature


@pytest.mark.parametrize("form", ["{}<n>{}", "{} <q> {}", "<t> {} </t> <t> {} </t>", "{} [X_SEP] {}"])
def test_other_systems_marks_between_sentences_are_line_breaks(form):
    sentences = "The ferry sails again .", "Fares stay the same ."
    for reference in (" ".join(sentences), form.format(*sentences)):
        report = build_report([form.format(*sentences)], [reference], baseline=[form.format(*reversed(sentences))])
        assert [score.value for score in report.scores["predictions"].values()] == pytest.approx([100] * 5)
        assert report.scores["baseline"]["rouge_lsum"].value == 100
        assert "ROUGE-Lsum" in str(report)


@pytest.mark.parametrize(
    ("ours", "theirs", "outcome", "better", "sentence"),
    [
        ("新桥通车", "新桥", "better", "predictions", "The predictions are better than the baseline: ROUGE-L 100.0"),
        ("新桥", "新桥通车", "worse", "baseline", "The baseline is better than the predictions: ROUGE-L 100.0"),
        ("通车", "新桥", "level", None, "It is not clear whether the predictions or the baseline is better"),
    ],
)
def test_the_verdict_names_the_better_system(ours, theirs, outcome, better, sentence):
    rows = [ours] * 10, ["新桥通车"] * 10
    report = build_report(*rows, baseline=[theirs] * 10)
    assert report.verdict.startswith(sentence)
    assert str(report).endswith(report.verdict)
    assert report.to_dict()["better_system"] == better
    assert compare_systems(rows[0], [theirs] * 10, rows[1]).outcome == outcome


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
    assert list(found["scores"]) == ["predictions"]
    assert found["scores_with_source"]["predictions"] == found["scores_with_source"]["opening"]
    whole, sourced = str(report).split("The 2 of those 10 rows that have a source")
    assert "96.00" in whole
    assert "96.00" not in sourced
    assert "first 6 characters" not in whole


def test_chinese_scored_by_english_words_is_still_seen():
    assert build_report(["降价"], [["降价"]], unit="word").rouge == (100, 100, 100)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.text(), st.text().map("a{}".format), st.text()), min_size=1, max_size=4))
def test_any_text_gives_finite_scores_inside_their_intervals(rows):
    predictions, references, sources = zip(*rows, strict=True)
    report = build_report(predictions, [[text] for text in references], sources=sources)
    json.dumps(report.to_dict(), allow_nan=False)
    for score in list(report.scores["predictions"].values())[:3]:
        assert -1e-9 <= score.low - 1e-9 <= score.value <= score.high + 1e-9 <= 100 + 2e-9
