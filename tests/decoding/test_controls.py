"""Each control is checked on a model whose output breaks it when the control is off."""

import re
from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.decoding.drafts import UNGUARDED, can_write, draft_of, format_with, written_of
from tests.tiny import short_rows, write_rows
from unimo_sum import Summarizer, UserError
from unimo_sum.cli import main
from unimo_sum.decoding.constraints.combined import Constraints
from unimo_sum.decoding.selection import select
from unimo_sum.decoding.strategies import BeamSearch, Hypothesis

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
    return Summarizer.from_pretrained(stock_folder, num_beams=3, min_dec_len=10, **UNGUARDED)


@pytest.fixture(scope="module")
def format(stock_folder):
    return format_with(stock_folder, [*"《》（）“”", "[SPACE]", "[LINE]"])


def texts(summarizer, sources=TEXTS, **settings):
    return [summary.text for summary in summarizer.summarize(sources, **settings)]


@pytest.mark.parametrize("controls", [{}, UNGUARDED, {"no_repeat_ngram_size": 2, "repetition_penalty": 2}])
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
    ("settings", "message"),
    [
        ({"prefix": "震惊：", "banned_words": ["震惊"]}, "--prefix holds 震惊, which is among the --banned_words"),
        ({"keywords": ["Smart Hub"], "banned_words": ["hub"]}, "--keywords holds hub"),
        ({"min_chars": 60, "max_dec_len": 20}, "--min_chars 60 is more than --max_dec_len 20"),
        ({"instruction": "Be brief."}, "takes no --instruction"),
    ],
)
def test_settings_that_cannot_hold_are_refused_first(babbler, settings, message):
    with pytest.raises(UserError, match=message):
        babbler.plan(**settings)


def test_a_rows_own_wish_for_a_banned_word_is_noted(scholar):
    (summary,) = scholar.summarize([{"content": BY_HEART[2][0], "prefix": "震惊："}], banned_words=["震惊"])
    assert (summary.text, summary.notes) == (BY_HEART[2][1], ("prefix does not fit",))


def test_transformers_keywords_name_ours(babbler):
    assert babbler(TEXTS[0]) == babbler.summarize(TEXTS[0])
    with pytest.raises(TypeError, match=r"For do_sample, give decode_strategy.*For max_new_tokens, give max_dec_len"):
        babbler(TEXTS[0], max_new_tokens=9, do_sample=False)


@pytest.mark.parametrize("limit", [2, 7, 12])
def test_max_chars_ends_in_time(scholar, limit):
    summaries = scholar.summarize([source for source, _ in BY_HEART], max_chars=limit)
    assert all(summary.finished and 0 < len(summary.text) <= limit for summary in summaries)


def test_max_chars_ends_between_words_and_outranks_min_dec_len(scholar):
    source = [BY_HEART[2][0]]
    found = [texts(scholar, source, max_chars=limit, min_dec_len=12, num_beams=1)[0] for limit in (3, 5, 8)]
    assert found == ["新桥", "新桥今日", "新桥今日通车"]


def test_a_quote_closes_within_the_limit(scholar):
    source, greedy = [BY_HEART[1][0]], {"max_dec_len": 6, "decode_strategy": "greedy_search"}
    assert texts(scholar, source, **greedy | UNGUARDED) == ["鱻味馆“开业"]
    assert texts(scholar, source, **greedy) == ["鱻味馆“开”"]


def test_a_title_that_just_fills_the_limit_is_whole(scholar):
    source, title = BY_HEART[2]
    (summary,) = scholar.summarize(source, max_dec_len=len(title), num_beams=1)
    assert (summary.text, summary.finished) == (title, True)


def test_the_limit_cuts_between_words_and_says_so(scholar):
    found = [scholar.summarize(BY_HEART[2][0], max_dec_len=limit, num_beams=1)[0] for limit in (5, 7, 8)]
    assert [each.text for each in found] == ["新桥今日", "新桥今日通车", "新桥今日通车"]
    assert not found[0].finished


@pytest.mark.parametrize(
    ("ending", "finished"), [("市场搬迁至华凌清真", False), ("市场搬迁", False), ("市场将搬走", True)]
)
def test_an_end_within_the_phrase_that_the_limit_stopped_is_unfinished(format, ending, finished):
    article = "批发市场搬迁至华凌清真牛羊肉产业园。"
    format = replace(format, tokenizer=format.tokenizer.with_tokens(article + ending))
    search = BeamSearch(Constraints(draft_of(article, format, max_dec_len=10)), 2)
    search.beams, search.length = [written_of(search.draft, format.codec.tokenize(article[2:12]))], 10
    search.results = [Hypothesis(tuple(format.codec.tokenize(ending)), -2, True)]
    search.stop()
    assert search.results[0].finished == finished


@given(st.text("《》（）新", max_size=8))
def test_exactly_the_balanced_texts_can_be_written(format, text):
    left = text.replace("新", "")
    for _ in text:
        left = left.replace("《》", "").replace("（）", "")
    is_right = left == "" and not re.search("《》|（）", text)
    assert can_write(draft_of("新", format, min_dec_len=0, no_repeat_ngram_size=0), text) == is_right


@pytest.mark.parametrize(
    ("tokens", "allowed"),
    [
        ("新 桥 [SPACE] 通 车", True),
        ("[SPACE] 新 桥 通 车", False),
        ("新 桥 通 车 [SPACE]", False),
        ("新 桥 [SPACE] [SPACE] 通 车", False),
        ("新 桥 [LINE] 通 车", False),
        ("“ [SPACE] ” 通 车", False),
    ],
)
def test_no_invisible_token_pads_a_headline(format, tokens, allowed):
    ids = format.codec.convert_tokens_to_ids(tokens.split())
    assert can_write(draft_of("新桥今日通车", format), ids) == allowed


@pytest.mark.parametrize("search", [{}, {"num_beams": 1}, {"decode_strategy": "sampling"}, {"whole_words": True}])
def test_candidates_leave_the_summary_as_it_was_and_do_not_lengthen_each_other(babbler, search):
    alone, several = (babbler.summarize(TEXTS, num_candidates=count, min_dec_len=4, **search) for count in (1, 5))
    assert [summary.candidates[0] for summary in several] == [summary.text for summary in alone]
    pairs = [pair for summary in several for pair in permutations(summary.candidates, 2)]
    assert pairs and not any(re.search(".*".join(map(re.escape, short)), long) for short, long in pairs)


def choose(format, options, article="新桥今日通车，投资2万元", **settings):
    found = [
        Hypothesis(tuple(format.codec.tokenize(text)), -rank, not text.endswith("，"))
        for rank, text in enumerate(options)
    ]
    return select(found, [], draft_of(article, format, **settings))


def test_a_far_less_likely_hypothesis_is_no_candidate(format):
    assert choose(format, ["新桥通车", "投资2万元", "今日投资"], num_candidates=3).candidates == (
        "新桥通车",
        "投资2万元",
    )


def test_an_unfinished_summary_is_marked_and_ranks_last(format):
    assert choose(format, ["新桥通车，", "新桥通车"]).text == "新桥通车"
    assert not choose(format, ["新桥通车，", "新桥通车"], **UNGUARDED).finished
    assert choose(format, ["新桥通车，", "新桥通车"], num_return_sequences=2, **UNGUARDED).text == "新桥通车"


@pytest.mark.parametrize(("wrong", "flagged"), [("投资2亿元", "2亿元"), ("smart投资新桥", "Smart")])
def test_a_supported_hypothesis_is_preferred(format, wrong, flagged):
    assert choose(format, [wrong]).unsupported == (flagged,)
    assert choose(format, [wrong, "投资2万元"], num_candidates=2).candidates == ("投资2万元",)
