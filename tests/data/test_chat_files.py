from pathlib import Path

import pytest

from tests.tiny import write_rows
from unimo_sum.data.chats import without_request
from unimo_sum.settings import FileSettings
from unimo_sum.text.replies import is_refusal
from unimo_sum.training.dataset import read_pairs

ARTICLE = "市长说：新桥今日通车，全长3公里。市民出行更便捷。"
STORY = "The mayor said: the bridge opens today. It is 3 km long."


@pytest.mark.parametrize(
    ("turn", "article"),
    [
        ("请为下面的新闻拟一个标题：{}", ARTICLE),
        ("给这篇文章起个题目，不超过20字：\n\n{}", ARTICLE),
        ("请概括下文。{}", ARTICLE),
        ("你是一名编辑。请写一个标题。不要解释。\n{}", ARTICLE),
        ("你是一名编辑。\n请根据以下内容生成摘要。\n要求：简洁\n新闻正文：{}\n标题：", ARTICLE),
        ("{}\n\n请为上面的报道写一个标题。", ARTICLE),
        ("正文：{}\n标题：", ARTICLE),
        ("Summarize: {}", STORY),
        ("Write a headline for this story. {}", STORY),
        ("You are an editor. Give the following article a title.\n\n### Article:\n{}\n\n### Title:", STORY),
        ("Article: {}\n\nCan you summarize it in one sentence?", STORY),
    ],
)
def test_the_request_around_an_article_comes_off(turn, article):
    assert without_request(turn.format(article)) == article


@pytest.mark.parametrize(
    "article",
    [
        ARTICLE,
        "会议总结了以下经验：一是早，二是快。",
        "请市民注意：新桥今日通车。\n记者总结，出行更便捷。",
        "Title race: Leeds go top.\nThe summary of the match follows.",
        "请为下面的新闻拟一个标题：",
    ],
)
def test_an_article_that_only_looks_like_a_request_stays(article):
    assert without_request(article) == article


@pytest.mark.parametrize(
    ("reply", "refuses"),
    [
        ("抱歉，我无法为这篇文章拟标题。", True),
        ("作为一个AI语言模型，我不评论此事。", True),
        ("你好，这个问题我暂时无法回答，让我们换个话题再聊聊吧。", True),
        ("请提供需要概括的文章内容。", True),
        ("I’m sorry, but I can’t help with that.", True),
        ("I cannot summarize this content.", True),
        ("Please provide the article.", True),
        ("对不起，我来晚了：消防员含泪道歉", False),
        ("抱歉，明日不能通车", False),
        ("市民无法出行，新桥提前通车", False),
        ("Sorry state of the bridge delays its opening", False),
        ("I can't believe it, says winner", False),
    ],
)
def test_a_refusal_is_told_from_a_headline(reply, refuses):
    assert is_refusal(reply, "施工方告示：抱歉，明日不能通车。") == refuses


REPLIES = [
    "<think>\n要短。\n</think>\n\n**标题：**“新桥通车”\n\n它点明了事件。",
    "抱歉，我无法完成。",
    "新桥全长9公里",
    "<think>想",
]
FORMS = {
    "messages": lambda asked, said: {
        "messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": said}]
    },
    "alpaca": lambda asked, said: {"instruction": "", "input": asked, "output": said},
}


@pytest.mark.parametrize("prompt", ["请为下面的新闻拟一个标题：", "编辑部的活儿\n"])
@pytest.mark.parametrize("form", FORMS)
def test_a_chat_file_gives_clean_lessons_and_inspect_counts_the_rest(cli, caplog, form, prompt):
    articles = [f"{place}{ARTICLE}" for place in "东南西北"]
    write_rows(
        Path("chats.jsonl"), [FORMS[form](prompt + text, said) for text, said in zip(articles, REPLIES, strict=True)]
    )
    pairs = read_pairs("train", "chats.jsonl", None, FileSettings()).pairs
    assert [pairs[row] for row in range(len(pairs))] == [{"content": articles[0], "title": "新桥通车"}]
    assert (
        "Left out 3 of the train rows' replies (refused: 1, number not in the article: 1, empty reply: 1)"
        in caplog.text
    )
    shown = cli("inspect", "chats.jsonl").out
    for line in ("4 (100.0%) had a request", "1 (25.0%) had reasoning", "1 (25.0%) are left out of training: refused"):
        assert line in shown
