import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU
from scipy import stats

from unimo_sum.metrics.corpus_scores import compare, estimate, signature, tally, total

TEXT = st.lists(st.sampled_from(["a", "A", "b", "b,", "3.5", "甲", "&amp;", "-\n"]), max_size=12).map(" ".join)


def by_sacrebleu(predictions, references, tokenize):
    streams = [[row[i] if i < len(row) else None for row in references] for i in range(max(map(len, references)))]
    return BLEU(lowercase=True, tokenize=tokenize).corpus_score(predictions, streams).score


def noisy_system(rows, errors, seed):
    """The statistics of a system that gets each character wrong with the given probability."""
    choose, title = random.Random(seed), "新桥今日通车市民出行更便捷"
    predictions = ["".join("错" if choose.random() < errors else char for char in title) for _ in range(rows)]
    return tally(predictions, [[title]] * rows, "char")


@pytest.mark.parametrize(("unit", "tokenize"), [("char", "char"), ("word", "13a"), ("mixed", "zh")])
@given(st.lists(st.tuples(TEXT, st.lists(TEXT.filter(bool), min_size=1, max_size=3)), min_size=1, max_size=4))
def test_bleu_equals_sacrebleu(unit, tokenize, rows):
    predictions, references = zip(*rows, strict=True)
    expected = by_sacrebleu(predictions, references, tokenize)
    assert total(tally(predictions, references, unit))[4] == pytest.approx(expected)


@pytest.mark.parametrize(("name", "unit", "tokenize"), [("lcsts/dev", "char", "char"), ("scitldr/dev", "word", "13a")])
def test_bleu_equals_sacrebleu_on_real_text(real_output, name, unit, tokenize):
    predictions, references, _ = real_output(name)
    expected = by_sacrebleu(predictions, references, tokenize)
    assert total(tally(predictions, references, unit, ignore_width=False))[4] == pytest.approx(expected)


def test_interval_agrees_with_the_t_interval():
    table = noisy_system(300, 0.4, seed=1)
    scores, found = 100 * table.rouge[:, 2], estimate(table)["rouge_l"]
    expected = stats.ttest_1samp(scores, 0).confidence_interval(0.95)
    assert (found.low, found.high) == pytest.approx(expected, abs=0.1 * (expected.high - scores.mean()))


def test_bleu_interval_agrees_with_scipys_bootstrap():
    table = noisy_system(100, 0.3, seed=1)
    found = estimate(table)["bleu"]
    expected = stats.bootstrap(
        [np.arange(100)],
        lambda rows: total(table.of_rows(rows))[4],
        method="percentile",
        n_resamples=2000,
        random_state=1,
    ).confidence_interval
    assert (found.low, found.high) == pytest.approx(expected, abs=0.6)


def test_paired_test_agrees_with_scipys_exact_one():
    ours, theirs = noisy_system(12, 0.3, seed=1), noisy_system(12, 0.4, seed=2)
    exact = stats.permutation_test([ours.rouge[:, 2] - theirs.rouge[:, 2]], np.mean, permutation_type="samples")
    found = compare(ours, theirs)["rouge_l"]
    assert 0.05 < exact.pvalue < 0.5  # away from both ends, where any method would agree
    assert found.value == pytest.approx(100 * exact.statistic)
    assert found.p_value == pytest.approx(exact.pvalue, abs=0.04)


def test_pairing_finds_a_small_steady_gain_that_the_separate_intervals_hide():
    theirs = noisy_system(50, 0.4, seed=1)
    ours = theirs._replace(rouge=theirs.rouge + 0.005)
    assert estimate(ours)["rouge_l"].low < estimate(theirs)["rouge_l"].value
    gain = compare(ours, theirs)["rouge_l"]
    assert (gain.low, gain.high, gain.p_value) == pytest.approx((0.5, 0.5, 1 / 1001))


def test_no_significance_from_equal_systems_or_one_row():
    table = noisy_system(20, 0.4, seed=1)
    assert {(gap.value, gap.p_value) for gap in compare(table, table).values()} == {(0, 1)}
    assert {gap.p_value for gap in compare(noisy_system(1, 0, 1), noisy_system(1, 1, 1)).values()} == {1}


def test_signature_tells_settings_apart():
    assert signature([["a"]], "char").startswith("unit:char|nrefs:1|case:lc|stem:no|width:ignored|bleu-tok:char|")
    assert signature([["a"], ["a", "b"]], "word").startswith(
        "unit:word|nrefs:var|case:lc|stem:no|width:ignored|bleu-tok:13a|"
    )
