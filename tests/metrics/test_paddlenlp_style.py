import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge import Rouge

from unimo_sum.errors import UserError
from unimo_sum.metrics.paddlenlp_style import compute_metrics, package_rouge, paddlenlp_scores

TEXT = st.text("甲乙丙丁aA. \n", max_size=25)


@pytest.fixture(scope="module")
def reference(shared):
    return runpy.run_path(str(shared / "reference/unimo_utils.py"))["compute_metrics"]


@pytest.mark.parametrize(
    ("prediction", "target", "expected"),
    [
        ("新桥今日通车", "新桥明日通车", (0.8333, 0.6, 0.8333)),
        ("降价降价降价", "降价", (1, 0.6667, 1)),
        ("利率3.5%", "利率35%", (1, 1, 1)),
        ("stop", "pots", (1, 0, 0.25)),
        (".", "降价", (0, 0, 0)),
        ("", "降价", (0, 0, 0)),
        ("降价", "", (0, 0, 0)),
        pytest.param("甲乙" * 600, "甲乙" * 600, (1, 1, 1), id="long"),
    ],
)
def test_known_values(prediction, target, expected):
    assert paddlenlp_scores([prediction], [target])[:3] == expected


@settings(max_examples=400)
@given(TEXT, TEXT)
def test_each_row_equals_the_rouge_package(prediction, target):
    try:
        (scores,) = Rouge().get_scores(" ".join(prediction), " ".join(target))
        expected = tuple(score["f"] for score in scores.values())
    except ValueError:
        expected = (0, 0, 0)
    assert package_rouge(prediction, target) == expected


def test_printed_text(capsys):
    assert compute_metrics(["新桥今日通车了"], ["新桥今日通车"]) is None
    assert capsys.readouterr().out == (
        "\n***************\nThe auto evaluation result is:\n"
        "rouge-1: 0.9231\nrouge-2: 0.9091\nrouge-L: 0.9231\nBLEU-4: 0.8091\n"  # (6/7 · 5/6 · 4/5 · 3/4) ** 0.25
    )


@pytest.mark.parametrize(("predictions", "targets"), [(["", ""], ["降价", "通车"]), ([], [])])
def test_nothing_predicted_scores_zero(predictions, targets):
    assert paddlenlp_scores(predictions, targets) == (0, 0, 0, 0)


@pytest.mark.parametrize("caught", [AssertionError, UserError])
def test_unequal_counts_are_both_named(caught):
    with pytest.raises(caught, match="2 predictions, 3 references"):
        compute_metrics(["a"] * 2, ["a"] * 3)


def test_prints_what_the_reference_prints(reference, real_output, capsys):
    cases = [
        (["stop", "", ". ."], ["pots", "降价", "a..b"]),  # no 4-gram matches
        (["降价"], ["降价"]),  # no 4-grams at all
        ([["rain", "delays", "the", "big", "match"]], [["rain", "delays", "the", "big", "final", "match"]]),
    ]
    for name, count in [("lcsts/dev", 300), ("csl/dev", 100), ("scitldr/dev", 30)]:
        predictions, references, _ = real_output(name, count)
        cases.append((predictions, [row[0] for row in references]))
    for predictions, targets in cases:
        capsys.readouterr()
        reference(predictions, targets)
        expected = capsys.readouterr().out
        compute_metrics(predictions, targets)
        assert capsys.readouterr().out == expected
