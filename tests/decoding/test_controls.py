"""Each control is checked on a model whose output breaks it when the control is off."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tiny import short_rows, write_rows
from unimo_sum import Summarizer
from unimo_sum.cli import main
from unimo_sum.decoding.constraints import Constraints, banned_pattern, fold
from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.selection import select
from unimo_sum.decoding.strategies import Hypothesis
from unimo_sum.model.config import ModelConfig
from unimo_sum.settings import DecodingSettings
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.source import read_source

TEXTS = [row["content"] for row in short_rows(10)]
BY_HEART = [
    ("今天，新款Smart Hub 2.5售价1,299元，下月上市。", "新款Smart Hub 2.5售价1,299元"),
    ("镇上的鱻味馆“开业”了…顾客排起长队。", "鱻味馆“开业”了…"),
    ("新桥今日通车，市民说出行更便捷了。", "新桥今日通车 市民出行更便捷"),
    ("Today heavy rain delays the match.", "Rain delays the match"),
    ("他大笑：哈哈哈哈，奖金有10000000元。", "哈哈哈哈，奖金10000000元"),
    ("文中的[CLS]和[MASK]只是文字。", "[CLS]和[MASK]是文字"),
]


@pytest.fixture(scope="module")
def scholar(tmp_path_factory, base_folder):
    folder = tmp_path_factory.mktemp("scholar")
    rows = write_rows(folder / "rows.jsonl", [{"content": source, "title": title} for source, title in BY_HEART])
    flags = "--do_train --copy_head --extend_vocab --max_steps 150 --learning_rate 1e-2 --dropout 0 --max_dec_len 28"
    assert (
        main(
            [
                "train",
                *flags.split(),
                *map(str, ["--model_name_or_path", base_folder, "--train_file", rows, "--save_dir", folder]),
            ]
        )
        == 0
    )
    return Summarizer.from_pretrained(folder / "model_150")


@pytest.fixture(scope="module")
def babbler(stock_folder):
    return Summarizer.from_pretrained(stock_folder, num_beams=3, min_dec_len=10)


@pytest.fixture(scope="module")
def tokenizer(stock_folder):
    return Tokenizer.from_pretrained(stock_folder).with_tokens("《》（）")


def draft_of(article, tokenizer, **settings):
    return Draft(read_source(article, tokenizer, 99), DecodingSettings(**settings), ModelConfig())


def texts(summarizer, sources=TEXTS, **settings):
    return [summary.text for summary in summarizer.summarize(sources, **settings)]


@pytest.mark.parametrize("controls", [{}, {"no_repeat_ngram_size": 2, "repetition_penalty": 2, "close_brackets": True}])
def test_titles_learnt_by_heart_come_back_exactly(scholar, controls):
    assert texts(scholar, [source for source, _ in BY_HEART], **controls) == [title for _, title in BY_HEART]


def test_no_repeat_ngram_size(babbler):
    def repeats(text):
        return bool(re.search(r"(?=([一-鿿]{2})).+\1", text))

    assert any(map(repeats, texts(babbler)))
    assert not any(map(repeats, texts(babbler, no_repeat_ngram_size=2)))


def test_repetition_penalty(babbler):
    plain, penalized = (
        sum(len(text) - len(set(text)) for text in texts(babbler, repetition_penalty=p)) for p in (1, 3)
    )
    assert penalized < plain / 2


@pytest.mark.parametrize("strategy", ["beam_search", "sampling"])
def test_banned_words(scholar, strategy):
    found = texts(
        scholar, [BY_HEART[0][0], BY_HEART[2][0]], banned_words=["smart HUB", "通车"], decode_strategy=strategy
    )
    assert all(found)
    assert not re.search("smart hub|通车", " ".join(found).lower())


@pytest.mark.parametrize(
    ("text", "hit"), [("Modern ART", True), ("ａｒｔ展", True), ("start", False), ("artist", False)]
)
def test_a_latin_word_is_banned_whole(text, hit):
    assert bool(banned_pattern(("art", " ")).search(fold(text))) == hit


@pytest.mark.parametrize("limit", [2, 7, 12])
def test_max_chars_ends_in_time(scholar, limit):
    summaries = scholar.summarize([source for source, _ in BY_HEART], max_chars=limit)
    assert all(summary.finished and 0 < len(summary.text) <= limit for summary in summaries)


def test_max_chars_ends_between_words_and_outranks_min_dec_len(scholar):
    source = [BY_HEART[2][0]]
    found = [texts(scholar, source, max_chars=limit, min_dec_len=12, num_beams=1)[0] for limit in (3, 5, 8)]
    assert found == ["新桥", "新桥今日", "新桥今日通车"]


def test_a_quote_closes_within_the_limit(scholar):
    source = [BY_HEART[1][0]]
    assert texts(scholar, source, max_dec_len=6, decode_strategy="greedy_search") == ["鱻味馆“开业"]
    assert texts(scholar, source, max_dec_len=6, decode_strategy="greedy_search", close_brackets=True) == ["鱻味馆“开”"]


@given(st.text("《》（）新", max_size=8))
def test_exactly_the_balanced_texts_can_be_written(tokenizer, text):
    rules = Constraints(draft_of("新", tokenizer, close_brackets=True, min_dec_len=0))
    ids = [*tokenizer.encode(text).ids, rules.draft.end]
    left = text.replace("新", "")
    for _ in text:
        left = left.replace("《》", "").replace("（）", "")
    assert all(rules.allows(tuple(ids[:at]), token) for at, token in enumerate(ids)) == (left == "")


def test_candidates_are_distinct_and_start_with_the_summary(babbler):
    for summary in babbler.summarize(TEXTS, num_candidates=5, min_dec_len=6):
        assert len(set(summary.candidates)) == len(summary.candidates) == 5
        assert summary.candidates[0] == summary.text


def choose(tokenizer, options, article="新桥今日通车，投资2万元", votes=(), **settings):
    found = [
        Hypothesis(tuple(tokenizer.encode(text).ids), -rank, not text.endswith("，"))
        for rank, text in enumerate(options)
    ]
    found += [Hypothesis(tuple(tokenizer.encode(text).ids), 0, True, "voter") for text in votes]
    return select(found, draft_of(article, tokenizer, **settings), article)


def test_an_unfinished_summary_is_marked_and_ranks_last(tokenizer):
    assert not choose(tokenizer, ["新桥通车，", "新桥通车"]).finished
    assert choose(tokenizer, ["新桥通车，", "新桥通车"], num_return_sequences=2).text == "新桥通车"


def test_consensus_picks_the_central_hypothesis(tokenizer):
    options = ["投资", "新桥通车", "新桥今日通车", "今日通车"]
    assert choose(tokenizer, options).text == "投资"
    assert choose(tokenizer, options, select="consensus").text == "新桥今日通车"


def test_voters_pick_among_the_others_and_are_never_picked(tokenizer):
    options, votes = ["新桥通车", "新桥今日通车", "投资2万元"], ["新桥投资2万元", "新桥投资2万元", "今日投资"]
    summary = choose(tokenizer, options, votes=votes, select="vote", num_candidates=5)
    assert summary.text == "投资2万元"
    assert sorted(summary.candidates) == sorted(options)
    assert choose(tokenizer, options, select="vote").text == "新桥通车", "with no votes, the score decides"


def test_faithful_prefers_supported_numbers(tokenizer):
    options = ["投资2亿元", "投资2万元"]
    assert choose(tokenizer, options).unsupported == ("2亿元",)
    assert choose(tokenizer, options, faithful=True).text == "投资2万元"
