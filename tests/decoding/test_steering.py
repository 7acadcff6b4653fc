"""The editor's controls and `--whole_words` hold on any model, a random one included."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.decoding.drafts import can_write, draft_of, format_with, written_of
from tests.tiny import SAVED, rows_of, short_rows, write_rows
from unimo_sum import Summarizer, Summary
from unimo_sum.data.articles import keywords_in
from unimo_sum.decoding.constraints.combined import Constraints
from unimo_sum.decoding.selection import most_different
from unimo_sum.model.folder import ModelFolder

TEXTS = [row["content"] for row in short_rows(6)]


@pytest.fixture(scope="module", params=["stock_folder", "slot_folder", "qwen3", "bart"])
def summarizer(request):
    if (SAVED / request.param).is_dir():  # a Chinese character is three of its tokens
        return Summarizer.from_pretrained(SAVED / request.param, num_beams=3, max_dec_len=28, min_dec_len=6, threads=1)
    return Summarizer.from_pretrained(request.getfixturevalue(request.param), num_beams=3, max_dec_len=24, threads=1)


@pytest.mark.parametrize("prefix", ["快讯：", "鱻龘👍 ", "Smart HUB: ", "1)《新", "【独家】"])
@pytest.mark.parametrize("more", [{}, {"max_chars": 16, "close_brackets": True, "whole_words": True}])
def test_a_summary_starts_with_its_prefix_exactly(summarizer, prefix, more):
    for summary in summarizer.summarize(TEXTS[:1], prefix=prefix, num_candidates=2, **more):
        assert summary.candidates and all(text.startswith(prefix) and text != prefix for text in summary.candidates)
        assert len(summary.text) <= more.get("max_chars", 999)


@pytest.mark.parametrize("keywords", [["隧道"], ["鱻味馆", "通车"], ["Smart Hub"], ["2027年", "5G"], ["哈哈哈哈"]])
@pytest.mark.parametrize(
    "more", [{}, {"max_chars": 12, "whole_words": True, "no_repeat_ngram_size": 2, "prefix": "讯"}]
)
def test_a_summary_holds_its_keywords_exactly(summarizer, keywords, more):
    for summary in summarizer.summarize(TEXTS[:1], keywords=keywords, **more):
        assert [word for word in keywords if word not in summary.text] == []
        assert len(summary.text) <= more.get("max_chars", 999)
        assert summary.notes == ()


@settings(max_examples=6)
@given(
    st.text("新桥鱻aB1 ：“", max_size=5),
    st.lists(st.text("通车龘x2", min_size=1, max_size=4), max_size=2),
    st.integers(2, 14),
)
def test_what_the_editor_asks_holds_or_the_row_says_so(summarizer, prefix, keywords, limit):
    (summary,) = summarizer.summarize(TEXTS[1], prefix=prefix, keywords=keywords, max_chars=limit)
    prefix = re.sub(" +", " ", prefix).lstrip()
    assert len(summary.text) <= limit
    assert summary.text.startswith(prefix) != ("prefix does not fit" in summary.notes) or len(prefix) > limit
    assert all(word in summary.text for word in keywords) or "keywords do not fit" in summary.notes


def test_what_cannot_fit_is_noted_and_the_row_still_gets_a_summary(summarizer):
    rows = [
        {"content": TEXTS[0], "prefix": "本报特别报道："},
        {"content": TEXTS[0], "keywords": ["摩岫岭隧道", "贯通"]},
    ]
    found = summarizer.summarize(rows, max_chars=6)
    assert [summary.notes for summary in found] == [("prefix does not fit",), ("keywords do not fit",)]
    assert {summary.text for summary in found} == {summarizer.summarize(TEXTS[0], max_chars=6)[0].text}


def test_columns_steer_their_own_rows_alone(cli, slot_folder, tmp_path):
    rows = [{"content": text} for text in TEXTS[:3]]
    rows[0] |= {"Prefix": "快讯："}
    rows[2] |= {"keywords": "隧道、学生"}
    flags = ["--model_name_or_path", slot_folder, "--predict_file", write_rows(tmp_path / "rows.jsonl", rows)]
    cli("predict", *flags, "--prefix_field", "prefix", "--keywords_field", "keywords", "--output_path", "out.jsonl")
    first, second, third = (row["prediction"] for row in rows_of("out.jsonl"))
    assert first.startswith("快讯：") and "隧道" in third and "学生" in third
    assert second == Summarizer.from_pretrained(slot_folder).summarize(TEXTS[1])[0].text


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("地铁，通车; 票价", ("地铁", "通车", "票价")),
        ("地铁 5G", ("地铁", "5G")),
        ("New York,1,299", ("New York", "1,299")),
        (["a, b", " "], ("a, b",)),
        (2027.0, ("2027",)),
        (float("nan"), ()),
    ],
)
def test_a_cell_of_keywords(cell, words):
    assert keywords_in(cell) == words


def byte_level():
    return ModelFolder.open(str(SAVED / "bart")).format()


ARTICLE = "北京市一名老人获救后被送往医院，花费1000万元，共二十五万人用iPhone6看到，增长3.5%，2014年如此"


@pytest.mark.parametrize(
    ("summary", "allowed"),
    [
        ("老人获救花费1000万元", True),
        ("花费1000亿元", False),
        ("花费1000元", False),
        ("花费100万元", False),
        ("二十五万人看到", True),
        ("十五万人看到", False),
        ("增长3.5%", True),
        ("增长3%", False),
        ("增长3.5", False),
        ("2014年用iphone6", True),
        ("201年", False),
        ("用ipad", False),
        ("25万人看到", True),
        ("十人被送往医院", False),
        ("1000人看到", False),
    ],
)
def test_whole_words(stock_folder, summary, allowed):
    for format in (format_with(stock_folder, re.findall("[一-鿿]", ARTICLE + summary)), byte_level()):
        assert can_write(draft_of(ARTICLE, format, min_dec_len=0, max_dec_len=60), summary) == allowed


@pytest.mark.parametrize(
    ("summary", "whole"),
    [
        ("老人获救", True),
        ("老人被送", False),
        ("一名老", False),
        ("老人在北京", True),
        ("老人获救，", False),
        ("医院的", False),
        ("用iph", False),
    ],
)
def test_under_max_chars_half_a_word_is_no_ending(stock_folder, summary, whole):
    draft = draft_of(ARTICLE, format_with(stock_folder, re.findall("[一-鿿]", ARTICLE + summary)), max_chars=9)
    assert Constraints(draft).ends_well(written_of(draft, draft.format.codec.tokenize(summary))) == whole


def test_a_model_that_loves_digits_writes_only_the_sources(stock_folder):
    texts = [f"全长{n}公里的隧道于2014年贯通，造价{n}.5亿元" for n in range(10, 22)]
    babbler = Summarizer.from_pretrained(stock_folder, max_dec_len=9, decode_strategy="sampling", temperature=3)

    def invented(**more):
        pairs = zip(babbler.summarize(texts, **more), texts, strict=True)
        number = re.compile(r"\d+(?:\.\d+)?|[a-z]+", re.IGNORECASE).findall
        return [n for summary, text in pairs for n in number(summary.text) if n not in number(text)]

    assert invented(whole_words=False, close_brackets=False) and not invented()


def test_candidates_open_differently(slot_folder, monkeypatch):
    monkeypatch.setattr("unimo_sum.decoding.selection.WORST_GAP", float("inf"))  # the unlikely ones too
    several = Summarizer.from_pretrained(slot_folder).summarize(TEXTS, num_candidates=3)
    assert sum(len({text[0] for text in summary.candidates}) > 1 for summary in several) >= 4


def test_near_copies_are_no_candidates():
    first, *others = [
        "新桥今日正式通车",
        "新桥今日正式通车了",
        "市民出行更方便",
        "新桥通车",
        "新桥今天正式通车",
        "老街开放",
    ]
    assert most_different(first, others, 4) == (first, "市民出行更方便", "老街开放")
    assert most_different(first, others, 2) == (first, "市民出行更方便")


def test_a_short_source_comes_back_and_one_without_words_gets_nothing(summarizer):
    short, wordless = (
        ["你好", "暂无", "今天下雨"],
        ["。", "12345", "https://example.com/a/1", "😀😀", None, float("nan")],
    )
    found = summarizer.summarize(short + wordless)
    assert [(summary.text, summary.notes) for summary in found[:3]] == [(text, ("short source",)) for text in short]
    assert found[3:] == [Summary()] * 6


def test_a_bracket_that_cannot_close_does_not_empty_the_summary(stock_folder):
    summarizer = Summarizer.from_pretrained(stock_folder, close_brackets=True, num_beams=1, max_dec_len=8)
    (summary,) = summarizer.summarize(TEXTS[1], prefix="《新桥", banned_words=["》"])
    assert summary.text.startswith("《新桥") and not summary.finished


def test_markup_is_cleaned_and_wrong_containers_are_named(summarizer):
    import pandas

    assert summarizer.summarize(f"<p>{TEXTS[1]}</p>") == list(summarizer.stream(TEXTS[1]))
    for wrong in ({"content": TEXTS[0]}, pandas.DataFrame({"content": TEXTS}), [{"title": "a"}], [TEXTS]):
        with pytest.raises(TypeError, match="Pass a list of texts"):
            summarizer.summarize(wrong)
