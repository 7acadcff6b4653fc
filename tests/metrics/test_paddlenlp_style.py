import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge import Rouge

from unimo_sum.errors import UserError
from unimo_sum.metrics.paddlenlp_style import compute_metrics, package_rouge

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
    assert compute_metrics([prediction], [target], return_scores=True)[:3] == expected


# What the example's own `compute_metrics` printed, with PaddleNLP 2.8.1 and rouge 1.0.1.
@pytest.mark.parametrize(
    ("predictions", "targets", "printed"),
    [
        (["新桥今日通车"], ["新桥今日通车"], (1.0, 1.0, 1.0, 1.0)),
        (["新桥今日通车", "商场降价"], ["新桥明日通车了", "多家商场降价"], (0.7846, 0.6477, 0.7846, 0.3993)),
        (["新桥通车 出行便捷"], ["新桥通车出行便捷"], (1.0, 1.0, 1.0, 0.5969)),  # only BLEU sees a space
        (["甲乙丙丁.戊己庚辛"], ["戊己庚辛.甲乙丙丁"], (1.0, 0.8571, 1.0, 0.6148)),  # a dot ends a sentence
        (["甲乙丙丁戊己庚辛"], ["戊己庚辛甲乙丙丁"], (1.0, 0.8571, 0.5, 0.6914)),
        (["New Hub上市销售"], ["new hub上市销售"], (0.8, 0.6667, 0.8, 0.5877)),
        (["", "商场降价促销"], ["新桥通车", "商场降价促销"], (0.5, 0.5, 0.5, 0.5134)),
        (["降价"], ["降价"], (1.0, 1.0, 1.0, 0.0)),  # no 4-gram, and no smoothing
        (["降价降价降价降价"], ["今日降价降价"], (0.6667, 0.6667, 0.6667, 0.3457)),
        (
            [["rain", "delays", "the", "big", "match"]],
            [["rain", "delays", "the", "big", "final", "match"]],
            (0.9091, 0.6667, 0.9091, 0.5789),
        ),
    ],
)
def test_prints_the_examples_values(predictions, targets, printed, capsys):
    assert compute_metrics(predictions, targets, return_scores=True) == printed
    compute_metrics(predictions, targets)
    lines = "\n***************\nThe auto evaluation result is:\nrouge-1: {}\nrouge-2: {}\nrouge-L: {}\nBLEU-4: {}\n"
    assert capsys.readouterr().out == lines.format(*printed)


@settings(max_examples=400)
@given(TEXT, TEXT)
def test_each_row_equals_the_rouge_package(prediction, target):
    try:
        (scores,) = Rouge().get_scores(" ".join(prediction), " ".join(target))
        expected = tuple(score["f"] for score in scores.values())
    except ValueError:
        expected = (0, 0, 0)
    assert package_rouge(prediction, target) == expected


@pytest.mark.parametrize(("predictions", "targets"), [(["", ""], ["降价", "通车"]), ([], [])])
def test_nothing_predicted_scores_zero(predictions, targets):
    assert compute_metrics(predictions, targets, return_scores=True) == (0, 0, 0, 0)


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
