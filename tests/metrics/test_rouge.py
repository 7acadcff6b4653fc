import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from unimo_sum.errors import UserError
from unimo_sum.metrics.lead_baseline import lead_rouge
from unimo_sum.metrics.report import build_report
from unimo_sum.metrics.rouge import best_rouge, rouge
from unimo_sum.metrics.units import choose_unit, split_units

GOOGLE = RougeScorer(["rouge1", "rouge2", "rougeL"])
ENGLISH = st.lists(st.sampled_from(["the", "The", "cat", "sat.", "3.5", "naïve", "don't", "_", "-"]), max_size=90)


def by_google(prediction, reference):
    return [score.fmeasure for score in GOOGLE.score(reference, prediction).values()]


def by_word(prediction, reference):
    return rouge(split_units(prediction, "word"), split_units(reference, "word"))


@pytest.mark.parametrize(
    ("prediction", "reference", "expected"),
    [
        ("新桥今日通车", "新桥明日通车", (83.3, 60, 83.3)),
        ("降价降价降价", "降价", (50, 33.3, 50)),
        ("利率3.5%", "利率35%", (90.9, 66.7, 90.9)),
        ("stop", "pots", (0, 0, 0)),
        (".", "降价", (0, 0, 0)),
        ("", "降价", (0, 0, 0)),
        pytest.param("甲乙" * 600, "甲乙" * 600, (100, 100, 100), id="long"),
        ("涨", "涨", (100, 0, 100)),
        ("新款 hub 上市", "新款HUB上市", (100, 100, 100)),
    ],
)
def test_known_values(prediction, reference, expected):
    assert build_report([prediction], [[reference]]).rouge == pytest.approx(expected, abs=0.05)


@given(ENGLISH.map(" ".join), ENGLISH.map(" ".join))
def test_equals_googles_rouge(prediction, reference):
    assert by_word(prediction, reference) == pytest.approx(by_google(prediction, reference))


def test_equals_googles_rouge_on_real_english(real_output):
    predictions, references, _ = real_output("scitldr/dev")
    for prediction, (reference, *_) in zip(predictions, references, strict=True):
        assert by_word(prediction, reference) == pytest.approx(by_google(prediction, reference))


@pytest.mark.parametrize(("name", "unit"), [("lcsts/dev", "char"), ("csl/dev", "char"), ("scitldr/dev", "word")])
def test_equals_the_independent_scorer(real_output, independent, name, unit):
    predictions, references, _ = real_output(name)
    report = build_report(predictions, references)
    assert report.unit == unit
    assert [round(score, 2) for score in report.rouge] == independent["corpus_rouge"](predictions, references, unit)


def test_all_three_scores_come_from_the_reference_best_by_rouge_1():
    assert best_rouge("abcd", ["abcx", "dcba"]) == (1, 0, 0.25)


@pytest.mark.parametrize(
    ("texts", "unit"),
    [
        (["Navier-Stokes方程的解法", "iPhone 6 Plus上市"], "char"),
        (["Rain delays the match", "A guide to 北京 by bus"], "word"),
        (["Le café a fermé cet été"], "word"),
        (["Дождь задержал матч"], "char"),
        (["涨3.5% 1 2 3"], "char"),
        ([], "char"),
    ],
)
def test_unit_is_chosen_by_script(texts, unit):
    assert choose_unit(texts) == unit


def test_unknown_unit_is_refused():
    with pytest.raises(UserError, match="char, word, jieba"):
        split_units("a", "token")


def test_jieba_is_quiet_and_pairwise_scoring_imports_nothing_heavy():
    program = (
        "import sys; from unimo_sum.metrics import lead_baseline, rouge, units\n"
        "assert not {'numpy', 'scipy', 'sacrebleu', 'jieba', 'paddle'} & set(sys.modules)\n"
        "assert units.split_units('市民 出行 Hub', 'jieba') == ['市民', '出行', 'hub']"
    )
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_opening_is_half_as_long_again_as_the_references():
    name, scores = lead_rouge(["  新桥今日通车，市民出行更便捷", "无题"], [["新桥通车"], [" "]])
    assert name == "first 6 characters"
    assert scores == pytest.approx((80, 50, 80))
    assert lead_rouge(["Heavy rain, again, delays play"], [["heavy rain"]])[0] == "first 3 words"
    assert lead_rouge(["无题"], [[]]) is None


def test_opening_scores_the_same_alone_and_in_the_report(real_output, independent):
    predictions, references, sources = real_output("lcsts/dev")
    name, scores = lead_rouge(sources, references)
    report = build_report(predictions, references, sources=sources)
    expected = independent["corpus_rouge"]([source[: int(name.split()[1])] for source in sources], references)
    assert report.opening == name
    assert scores == pytest.approx(expected, abs=0.005)
    assert [score.value for score in report.scores["opening"].values()][:3] == pytest.approx(scores)
