import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unimo_sum.data.cleaning import clean
from unimo_sum.data.reading import read_records
from unimo_sum.data.settings import FileSettings

CLEANED = {
    '<p style="x:1">新<b>桥</b>今日&nbsp;通车。</p><p>全长12米。</p>': "新桥今日通车。\n全长12米。",
    "新桥&ldquo;通车&rdquo;&#8211;&#x4E00;": "新桥“通车”–一",
    "新桥通车&nbsp;市民叫好": "新桥通车 市民叫好",
    "甲\n乙<BR/>丙": "甲\n乙\n丙",
    "<p>The bridge\n  reopened.</p>\n<p>新桥\n通车</p>": "The bridge reopened.\n新桥通车",
    "<p>3<5，<三体>，<Frozen>，a<b and c>d</p>": "3<5，<三体>，<Frozen>，a<b and c>d",
    "<p>AT&T，?a=1&copy=2</p>": "AT&T，?a=1&copy=2",
    "<p>写作&lt;p&gt;和&amp;amp;</p>": "写作<p>和&amp;",
    "&lt;p&gt;甲&amp;nbsp;乙&lt;/p&gt;": "甲 乙",
    '<nav><a href="/">首页</a></nav><script>if(a<b){c="</p>"}</script><style>p{}</style><p>甲<!-- 注 --></p>': "甲",
    '<p>甲<span style="display: none">乙</span><o:p></o:p><img alt="a>b" src=x>丙</p>': "甲丙",
    "<table><tr><td>甲</td><td>12</td></tr><tr><td>乙</td></tr></table>": "甲 12\n乙",
    '<p>甲</p>乙<img src="http://example.com/cut': "甲\n乙",
    "<p># 甲</p>\n<p>**乙丙**</p>": "# 甲\n**乙丙**",
    '<img src="a.png">': "",
    "![图](https://example.com/a.png)\n\n**新桥**[今日](/a)`通车`\n\n- 甲\n- 乙": "新桥今日通车\n甲\n乙",
    "# 新桥\n**注意：**限高3*4*5米，*ST甲和*ST乙，138****5678": "新桥\n注意：限高3*4*5米，*ST甲和*ST乙，138****5678",
    "| 站 | 米 |\n| --- | --- |\n| 甲 | 12 |": "站 米\n甲 12",
    "**1200**个<br>座位": "1200个\n座位",
    "新<Paragraph>桥通车。<Paragraph>5月1日<Paragraph>9<Paragraph>am<Paragraph>": "新桥通车。\n5月1日9 am",
    "甲。\ue40c乙。": "甲。\n乙。",
    "新桥 今日 通车 ， 客流 增长 12 % ， 可 用 Apple Pay 。": "新桥今日通车，客流增长12%，可用Apple Pay。",
    "新桥 今日 通车   市民 叫好": "新桥今日通车 市民叫好",
}
ORDINARY = [
    "",
    "  甲 \n\n\u3000\u3000乙\xa0丙\t",
    "3<5，<三体>，<Frozen>，<unk>，a<b and c>d",
    "AT&T, R&D; ?a=1&copy=2",
    "新桥今日通车 市民出行更便捷",
    "快讯 新桥通车 限高四米 货车绕行",
    "2024 年 5 月 1 日，共 12 人用 App 购票",
    "#新桥通车# [微笑](转)",
    "# 新桥通车 #",
    "张**和李**，138****5678，*ST甲和*ST乙，3*4*5",
    "1. 甲\n2. 乙\n- 丙\n> 丁\n---",
    "snake_case_name, f(**a) and g(**b), ``quoted'' `twice`, see [1](a)",
]


@pytest.mark.parametrize("text", CLEANED, ids=range(len(CLEANED)))
def test_markup_goes(text):
    assert clean(text) == CLEANED[text]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays_exactly(text):
    assert clean(text) == text


def test_tags_that_are_never_closed_lose_no_text():
    assert clean("<p>" + "<font>甲" * 900 + "</p>").replace("\n", "") == "甲" * 900


WORDS = st.sampled_from(["新桥", "通车。", "a b", "3<5", "<三体>", "AT&T", "<p>", "&amp;", "**", "# x", '"', "[1](/a)"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=3), st.sampled_from(["b", "a", "x-y"]))
def test_any_paragraphs_come_back_from_a_page(paragraphs, tag):
    inline = [[f'<{tag} id="a">{html.escape(word)}</{tag}>' for word in words] for words in paragraphs]
    page = "\n".join(f"<p>{''.join(words)}</p>" for words in inline)
    assert clean(page) == "\n".join(map("".join, paragraphs))


@given(st.text("新桥，。 \n1a<>&*_-[]()"))
def test_text_loses_no_chinese_character_outside_markup(text):
    assert [c for c in clean(text) if c in "新桥"] == [c for c in text if c in "新桥"]


JUNK = ["<", ">", "</", "p", "<p>", "</p>", "<!--", "-->", "<![", "<script>", "</html>", ' a="', "&", "&#", "0;", "\0"]
JUNK += ["\ud83d", "**", "](/a)", "![", "# ", "```", "\n", " ", "新", "<Paragraph>", "&lt;", "|---|", "&#xD800;"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(JUNK), max_size=12).map("".join))
def test_broken_markup_gives_text_with_no_new_words(text):
    assert clean(text).count("新") <= text.count("新")


def test_the_reader_cleans_texts_and_keeps_the_row():
    row = {"article": ["新桥 今日 通车 ，", "市民 叫好 。"], "summary": "新桥 <b>通车</b>"}
    (record,) = read_records([row], FileSettings())
    assert (record.source, record.references, record.row) == ("新桥今日通车，市民叫好。", ("新桥通车",), row)
    assert record.raw_source == "新桥 今日 通车 ， 市民 叫好 。"


def test_a_run_stored_before_cleaning_can_have_its_texts():
    rows = [{"content": ["<p>甲</p>", "乙"], "title": ["丙&amp;", "丁"]}]
    (record,) = read_records(rows, FileSettings(), cleaned=False)
    assert (record.source, record.references) == ("<p>甲</p> 乙", ("丙&amp;", "丁"))
