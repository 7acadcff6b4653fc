"""Summaries of several sentences, on a model that knows a few by heart."""

import re
from pathlib import Path

import pytest

from tests.decoding.drafts import can_write, draft_of, format_with
from tests.tiny import write_rows
from unimo_sum import Summarizer, train
from unimo_sum.text.sentences import is_abstract, whole_sentences

BY_HEART = {
    "据悉，新桥今日通车。市民说出行更便捷了。老街夜市也将开放。": "新桥今日通车。市民出行更便捷。老街夜市开放。",
    "Now rain delays the match. The Smart Hub is 2.5 km off.": "Rain delays the match.\nThe Smart Hub is 2.5 km off.",
    "会上提出三点：公园开放，车站停车，学校开学。": "公园开放\n车站停车\n学校开学",
}
CHINESE, ENGLISH, POINTS = BY_HEART


@pytest.fixture(scope="module")
def model(tmp_path_factory, base_folder):
    rows = [{"content": source, "title": title} for source, title in BY_HEART.items()]
    settings = {"copy_head": True, "extend_vocab": True, "max_steps": 70, "learning_rate": 1e-2, "dropout": 0}
    settings |= {"max_dec_len": 40, "max_target_len": 40, "num_beams": 3, "do_eval": False, "fit_lengths": False}
    settings |= {"no_repeat_ngram_size": 12}
    return train(rows, model_name_or_path=base_folder, save_dir=tmp_path_factory.mktemp("run"), **settings).best_model


@pytest.fixture(scope="module")
def summarizer(model):
    return Summarizer.from_pretrained(model)


def test_lines_case_and_spacing_come_back_but_a_txt_file_has_a_row_a_line(summarizer, model, cli):
    assert [summary.text for summary in summarizer.summarize(list(BY_HEART))] == list(BY_HEART.values())
    rows = write_rows(Path("rows.jsonl"), [{"content": source} for source in BY_HEART])
    assert cli("predict", "--model_name_or_path", model, "--predict_file", rows).status == 0
    assert Path("predict.txt").read_text("utf-8").splitlines() == [t.replace("\n", " ") for t in BY_HEART.values()]


@pytest.mark.parametrize("search", [{}, {"num_beams": 1}, {"decode_strategy": "sampling", "top_k": 1}])
@pytest.mark.parametrize(
    ("source", "settings", "expected"),
    [
        (CHINESE, {"num_sentences": 1, "min_dec_len": 12}, "新桥今日通车。"),
        (CHINESE, {"num_sentences": 2}, "新桥今日通车。市民出行更便捷。"),
        (ENGLISH, {"num_sentences": 2}, BY_HEART[ENGLISH]),
        (POINTS, {"num_sentences": 2}, "公园开放\n车站停车"),
        (CHINESE, {"max_chars": 13}, "新桥今日通车。"),
        (ENGLISH, {"max_chars": 30}, "Rain delays the match."),
        (POINTS, {"max_chars": 7}, "公园开放"),
    ],
)
def test_an_abstract_ends_with_a_sentence(summarizer, source, settings, expected, search):
    (summary,) = summarizer.summarize(source, **settings | search)
    assert (summary.text, summary.finished) == (expected, True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"max_chars": 4}, "新桥今日"), ({"max_dec_len": 10, "num_sentences": 2}, "新桥今日通车。")],
)
def test_one_that_a_limit_stopped_says_so(summarizer, settings, expected):
    (summary,) = summarizer.summarize(CHINESE, num_beams=1, **settings)
    assert (summary.text, summary.finished) == (expected, False)


def test_more_than_the_model_would_write(summarizer):
    (longer,), (more,) = (summarizer.summarize(CHINESE, **asked) for asked in ({"min_chars": 26}, {"num_sentences": 4}))
    sentences = re.findall(".+?(?:[。\n]\n?|$)", more.text)
    assert (len(longer.text) >= 26, longer.finished) == (True, True)
    assert (len(sentences), len(set(sentences)), more.finished) == (4, 4, True)
    with pytest.raises(ValueError, match="more than --max_chars"):
        summarizer.summarize(CHINESE, min_chars=9, max_chars=8)


@pytest.mark.parametrize(
    ("text", "settings", "can_be_written"),
    [
        ("新桥通车。老街开放。", {}, True),
        ("新桥通车。老街开放", {}, False),
        ("新桥通车。新桥通车。", {}, False),
        ("。新桥通车。", {}, False),
        ("新桥通车。。", {}, False),
        ("新桥今日通车市民出行更便捷了。老街新桥今日通车市民出行更便捷。", {}, False),
        ("新桥通车。老街开放。", {"num_sentences": 1}, False),
        ("新桥通车。老街开放。", {"num_sentences": 3}, False),
        ("新桥通车。老街开放。", {"num_sentences": 2, "min_chars": 10}, True),
        ("新桥通车。老街开放。", {"num_sentences": 2, "min_chars": 11}, False),
    ],
)
def test_what_an_abstract_may_be(stock_folder, text, settings, can_be_written):
    draft = draft_of(CHINESE, format_with(stock_folder, abstract_tasks=("",)), max_dec_len=99, **settings)
    assert can_write(draft, text) == can_be_written


@pytest.mark.parametrize(
    ("text", "whole", "rest"),
    [
        ("他说：“通车了。”然后；再", ["他说：“通车了。”"], "然后；再"),
        ("Sen. Li of the U.S. paid $2.5 in 2015. Why?", ["Sen. Li of the U.S. paid $2.5 in 2015.", "Why?"], ""),
        ("一是通车；\n增长3.", ["一是通车；"], "增长3."),
    ],
)
def test_where_sentences_end(text, whole, rest):
    assert whole_sentences(text) == (whole, rest)


def test_what_counts_as_an_abstract():
    assert all(map(is_abstract, ["通车\n开放", "通车。开放。", "通车，开放，停车，开学。"]))
    assert not any(map(is_abstract, ["通车了！市民点赞", "通车，开放。", "Rain delays the match."]))
