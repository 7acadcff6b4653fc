import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from unimo_sum.errors import UserError
from unimo_sum.metrics.corpus_scores import tally
from unimo_sum.metrics.lead_baseline import Lead, lead_rouge, strongest_lead
from unimo_sum.metrics.report import build_report
from unimo_sum.metrics.rouge import best_rouge, rouge
from unimo_sum.metrics.units import choose_unit, split_units, stemmer
from unimo_sum.text.folding import fold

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
        ("GDP增长3.6%", "ＧＤＰ增长３．６％", (100, 100, 100)),
        ("Ｒａｉｎ ﬂoods it", "rain floods it", (100, 100, 100)),
        *(
            (f"rain delays play {extra}", "rain delays play", (75, 66.7, 75))
            for extra in ("乱码", "ЖЖ", "😀😀", "é ñ", "\ufffd\ufffd")
        ),
        ("rain delays play", "rain delays play 北京", (75, 66.7, 75)),
        ("涨", "涨", (100, 0, 100)),
        ("新款 hub 上市", "新款HUB上市", (100, 100, 100)),
    ],
)
def test_known_values(prediction, reference, expected):
    assert build_report([prediction], [[reference]]).rouge == pytest.approx(expected, abs=0.05)


@given(ENGLISH.map(" ".join), ENGLISH.map(" ".join))
def test_equals_googles_rouge(prediction, reference):
    assert by_word(prediction, reference) == pytest.approx(by_google(prediction, reference))


WORDS = st.sampled_from(["dying", "die", "skies", "sky", "Running", "runs", "was", "wa", "generally", "the", "-"])
LINES = st.lists(st.lists(WORDS, max_size=8).map(" ".join), min_size=1, max_size=4).map("\n".join)


@pytest.mark.parametrize("use_stemmer", [False, True])
@settings(max_examples=200)
@given(LINES, LINES)
def test_lsum_and_stemming_equal_googles(use_stemmer, prediction, reference):
    google = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"], use_stemmer=use_stemmer)
    expected = [score.fmeasure for score in google.score(reference, prediction).values()]
    assert tally([prediction], [[reference]], "word", use_stemmer).rouge[0, :4] == pytest.approx(expected)


def test_lsum_and_stemming_equal_googles_on_real_abstracts(real_rows):
    google = RougeScorer(["rougeLsum"], use_stemmer=True)
    for row in real_rows("cnndm/dev")[:40]:
        lead = Lead(3, "sentence").of(row["content"])
        lead, title = (text.encode("ascii", "replace").decode() for text in (lead, row["title"]))
        expected = google.score(title, lead)["rougeLsum"].fmeasure
        assert tally([lead], [[title]], "word", True).rouge[0, 3] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("prediction", "reference"),
    [
        ("Fares stay low. Trains run again.", "Trains run again.\nFares stay low."),
        ("票价不变。列车复开！", "列车复开！票价不变。"),
    ],
)
def test_the_order_of_sentences_counts_for_rouge_l_but_not_for_lsum(prediction, reference):
    report = build_report([prediction], [[reference]])
    assert [report.scores["predictions"][metric].value for metric in ("rouge_l", "rouge_lsum")] == [50, 100]
    assert "ROUGE-Lsum" in str(report)


def test_stemming_without_nltk_says_what_to_install(monkeypatch):
    stemmer.cache_clear()
    monkeypatch.setitem(sys.modules, "nltk.stem.porter", None)
    with pytest.raises(UserError, match="pip install nltk"):
        split_units("running", "word", use_stemmer=True)


def test_equals_googles_rouge_on_real_english(real_output):
    predictions, references, _ = real_output("scitldr/dev")
    for prediction, (reference, *_) in zip(predictions, references, strict=True):
        if (prediction + reference).isascii():
            assert by_word(prediction, reference) == pytest.approx(by_google(prediction, reference))


@pytest.mark.parametrize(("name", "unit"), [("lcsts/dev", "char"), ("csl/dev", "char"), ("scitldr/dev", "word")])
def test_equals_the_independent_scorer(real_output, independent, name, unit):
    predictions, references, _ = real_output(name)
    report = build_report(predictions, references, ignore_width=False)
    assert report.unit == unit
    margin = 0.05 if unit == "word" else 0.005  # it does not see the Greek letters of formulas
    assert report.rouge == pytest.approx(independent["corpus_rouge"](predictions, references, unit), abs=margin)


def test_all_three_scores_come_from_the_reference_best_by_rouge_1():
    assert best_rouge("abcd", ["abcx", "dcba"]) == (1, 0, 0.25)


@pytest.mark.parametrize(
    ("texts", "unit"),
    [
        (["Navier-Stokes方程的解法", "iPhone 6 Plus上市"], "char"),
        (["Rain delays the match", "A guide to 北京 by bus"], "word"),
        (["Rain delays the final match again", "比赛推迟"], "mixed"),
        (["Le café a fermé cet été"], "word"),
        (["Дождь задержал матч"], "char"),
        (["涨3.5% 1 2 3"], "char"),
        ([], "char"),
    ],
)
def test_unit_is_chosen_by_script(texts, unit):
    assert choose_unit(texts) == unit


def test_unknown_unit_is_refused():
    with pytest.raises(UserError, match="char, word, mixed, jieba"):
        split_units("a", "token")


def test_jieba_is_quiet_and_pairwise_scoring_imports_nothing_heavy():
    program = (
        "import sys; from unimo_sum.metrics import lead_baseline, rouge, units\n"
        "assert not {'nltk', 'scipy', 'sacrebleu', 'jieba', 'paddle'} & set(sys.modules)\n"
        "assert units.split_units('市民 出行 Hub', 'jieba') == ['市民', '出行', 'hub']"
    )
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_score_to_beat_leaves_out_rows_with_no_reference():
    name, scores = lead_rouge(["  新桥今日通车，市民出行更便捷", "无题"], [["新桥通车"], [" "]])
    assert name == "first 6 characters"
    assert scores == pytest.approx((80, 50, 80))
    assert lead_rouge(["Heavy rain, again, delays play"], [["heavy rain"]])[0] == "first 2 words"
    assert lead_rouge(["无题"], [[]]) is None


@pytest.mark.parametrize(
    ("reference", "name", "opening"),
    [
        ("新桥通车。\n票价下调两成。", "first 2 sentences", "新桥今日通车。\n票价下调两成。"),
        ("新桥通车。", "first sentence", "新桥今日通车。"),
        ("新桥今日", "first 4 characters", "新桥今日"),
        ("新桥通车票价", "first 9 characters", "新桥今日通车。票价"),
    ],
)
def test_the_opening_is_the_strongest_of_a_few(reference, name, opening):
    source = "新桥今日通车。票价下调两成。市民叫好。"
    lead = strongest_lead([source], [[reference]], "char")
    assert (lead.name(), lead.of(source)) == (name, opening)


@pytest.mark.parametrize("name", ["scitldr/dev", "lcsts/dev", "cnndm/dev"])
def test_copying_first_sentences_is_never_better_than_copying_the_opening(real_output, name):
    _, references, sources = real_output(name, 50)
    for count in (1, 3):
        copied = [Lead(count, "sentence").of(source) for source in sources]
        opening = build_report(copied, references, sources=sources).comparisons["opening"]
        assert opening.ours <= opening.theirs + 1e-9


def test_opening_of_mixed_rows_counts_a_chinese_character_as_a_word():
    assert [Lead(3, "mixed").of(text) for text in ("Rain delays the match", "新桥今日通车")] == [
        "Rain delays the",
        "新桥今",
    ]


def test_opening_scores_the_same_alone_and_in_the_report(real_output, independent):
    predictions, references, sources = real_output("lcsts/dev")
    name, scores = lead_rouge(sources, references)
    report = build_report(predictions, references, sources=sources)
    openings = [fold(report.lead.of(source)) for source in sources]
    expected = independent["corpus_rouge"](openings, [[*map(fold, row)] for row in references])
    assert report.to_dict()["opening"] == name
    assert scores == pytest.approx(expected, abs=0.005)
    assert [score.value for score in report.scores["opening"].values()][:3] == pytest.approx(scores)
