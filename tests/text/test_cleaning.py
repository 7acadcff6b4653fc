import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.text.pages import dressed_article
from unimo_sum.summary import MUCH_CLEANED
from unimo_sum.text.cleaning import clean, clean_summary, cleaning_notes, is_segmented

HTML = {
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
    '<p>甲<span style="DISPLAY : None !important">乙</span><o:p></o:p><img alt="a>b" src=x>丙</p>': "甲丙",
    "<table><tr><td>甲</td><td>12</td></tr><tr><td>乙</td></tr></table>": "甲 12\n乙",
    "<td>12</td><td>34</td>": "12 34",
    '<p>甲</p>乙<img src="http://example.com/cut': "甲\n乙",
    "<p># 甲</p>\n<p>**乙丙**</p>": "# 甲\n**乙丙**",
    '<img src="a.png">': "",
    "<p>标签是商品的身份证。</p>": "标签是商品的身份证。",
    "新桥通车。<script>count(7)</script>限高4米。": "新桥通车。限高4米。",
    "新桥<input type=hidden value=7>通车": "新桥通车",
    "导语<p>正文</p>": "导语\n正文",
    "<pre>a = 1\nb = 2</pre>": "a = 1\nb = 2",
    # Numbers
    "票价由<s>80</s>45元起": "票价由45元起",
    'Now <span style="text-decoration: line-through">$30</span> $25.': "Now $25.",
    "第3<del>排8</del>6座": "第3 6座",
    '12<img src="plus.png">34': "12 34",
    "约2×10<sup>-6</sup>克，CO<sub>2</sub>和PM<sub>2.5</sub>": "约2×10⁻⁶克，CO₂和PM2.5",
    "10<sup>1.5</sup> on the 21<sup>st</sup>, in 2019<sup><a href=#n>3</a></sup>": "10^(1.5) on the 21st, in 2019³",
    "10<sup>–4</sup> of 2<sup>k</sup>, on the 2<sup>nd</sup>": "10⁻⁴ of 2^(k), on the 2nd",
    "<p><math><msup><mn>2</mn><mn>8</mn></msup></math>种</p>": "2⁸种",
    "<p><math><mfrac><mn>3</mn><mn>4</mn></mfrac></math></p>": "(3)/(4)",
    '<p class="wide photo-caption">图为旧桥。</p><p class="has-caption">甲</p>': "甲",
    "<p>1<b>2</b>00人</p>": "1200人",
    # Nesting as a browser has it
    '<p>甲。</p><embed src="b.wav" hidden="true"><p>乙。</p>': "甲。\n乙。",
    "<aside><div><a>推荐</a></aside><article>新桥通车。": "新桥通车。",
    "<title>日报</title><main>新桥通车。": "新桥通车。",
    "<meta charset=gbk><link rel=icon href=i.png><input type=hidden value=7>新桥通车。": "新桥通车。",
    "<p><![if !supportLists]>一、<![endif]>新桥<!--[if gte mso 9]><xml>7</xml><![endif]--></p>": "一、新桥",
    # What is the article
    "<header><a>日报</a></header><article><header><p>耗资3亿。</p></header>甲</article>": "耗资3亿。\n甲",
    "<header><h1>新桥</h1><p>耗资3亿。</p></header><p>甲</p>": "新桥\n耗资3亿。\n甲",
    "<figure><img src=a><figcaption>图为旧桥。</figcaption></figure><p>甲</p>": "甲",
    '<ul role="menu">首页</ul><blockquote>好<footer>市民</footer></blockquote><footer>版权</footer>': "好\n市民",
    '<div title="header"><p>内部资料</p></div><p>甲</p>': "甲",
    "<details><summary>甲</summary>乙</details><dialog>丙</dialog><noscript><p>丁</p></noscript>": "甲",
    "<b>快讯</b>：新版支持<audio>标签，以</audio>结束。": "快讯：新版支持<audio>标签，以</audio>结束。",
    '<p>页面里的<iframe src="a">标签将被禁用。</p><p>乙</p>': '页面里的<iframe src="a">标签将被禁用。\n乙',
}
MARKDOWN = {
    "![图](https://example.com/a.png)\n\n**新桥**[今日](/a)`通车`\n\n- 甲\n- 乙": "新桥今日通车\n甲\n乙",
    "# 新桥\n**注意：**限高3*4*5米，*ST甲和*ST乙，138****5678": "新桥\n注意：限高3*4*5米，*ST甲和*ST乙，138****5678",
    "| 站 | 米 |\n| --- | --- |\n| 甲 | 12 |": "站 米\n甲 12",
    "It has **1200 seats**.": "It has 1200 seats.",
    "---\ntitle: 新桥\ntags: [交通]\n---\n新桥通车。": "新桥通车。",
    '+++\ntitle = "Bridge"\n+++\nIt opened.': "It opened.",
    "---\n\n# draft\ntitle: Bridge\n---\nIt opened.": "It opened.",
    "# News\r\n\r\nIt *opened*.\r\n": "News\nIt opened.",
    "# 案情\n\n刘**诉陈**，要求**退款**": "案情\n刘**诉陈**，要求退款",
    "# 票价\n\n~~80~~45元，3~5天或7~9天": "票价\n45元，3~5天或7~9天",
    "# 案情\n\n王**住**市**区，x*y*z\n\n[编辑]: 李\n\n>50%": "案情\n王**住**市**区，x*y*z\n[编辑]: 李\n>50%",
    "# News\n\nThe <video> tag and `<b>` stay.": "News\nThe <video> tag and <b> stay.",
}
CORPORA = {
    "新<Paragraph>桥通车。<Paragraph>5月1日<Paragraph>9<Paragraph>am<Paragraph>": "新桥通车。\n5月1日9 am",
    "甲。\ue40c乙。": "甲。\n乙。",
    "It rained. NEWLINE_CHAR NEWLINE_CHAR It froze. ||||| It thawed. |||||": "It rained.\nIt froze.\nIt thawed.",
    "新桥 今日 通车 ， 客流 增长 12 % ， 可 用 Apple Pay 。": "新桥今日通车，客流增长12%，可用Apple Pay。",
    "新桥 今日 通车 了   市民 叫好": "新桥今日通车了 市民叫好",
    "三 地 的 涨幅 是 1.5% 2.5% -0.4 。 Ms. Wu said so .": "三地的涨幅是1.5% 2.5% -0.4。Ms. Wu said so .",
    "A cafe\u0301 for 5\xa0km \uf90a": "A caf\xe9 for 5 km 金",
    "⼤桥⻓⼀千⽶，⽤⼾ ﬁrst": "大桥长一千米，用户 first",
}
LATEX = {
    r"We study \emph{weak labels} and {\em noisy} ones.": "We study weak labels and noisy ones.",
    r"\textbf{\textit{Fast}} nets gain 12\% at R \& D, see \url{a.org}": "Fast nets gain 12% at R & D, see a.org",
    "They ``cross-talk'' and ``drift\" apart.": "They “cross-talk” and “drift” apart.",
}
CLEANED = HTML | MARKDOWN | CORPORA | LATEX
ORDINARY = [
    r"As \citet{wu2020} show, $\epsilon^{\it k} < \frac{1}{2}$, in C:\emph\%temp%",
    r"In LaTeX, \emph{a word} is set in italics, and ``this'' in quotes.",
    "Call ``open`` with the readers' ``path``.",
    "",
    "  甲 \n\n\u3000\u3000乙\xa0丙\t",
    "3<5，<三体>，<Frozen>，<unk>，a<b and c>d, List<Object>",
    "AT&T, R&D; ?a=1&copy=2",
    "新桥今日通车 市民出行更便捷",
    "快讯 新桥通车 限高四米 货车绕行",
    "2024 年 5 月 1 日，共 12 人用 App 购票",
    "成都 重庆 西安 兰州 气温 3.5 2.1 -1.8",
    '成都 重庆 西安 兰州 Ms. Wu said: "It is cold."',
    "#新桥通车# [微笑](转)",
    "# 新桥通车 #",
    "张**和李**，138****5678，*ST甲和*ST乙，3*4*5",
    "原告刘**，女，住址：**市**区",
    "(x-y)**2+(y-z)**2, p*q*r",
    "[编辑]: 小李",
    "1. 甲\n2. 乙\n- 丙\n> 丁\n---",
    "snake_case_name, f(**a) and g(**b), `quoted' `twice`, see [1](a)",
    '页面里的<audio src="b.mp3">标签不再自动播放。用户可以手动开启。',
    "新版加入了<canvas>标签，并以</canvas>收尾。",
    "有人输入<script>alert(1)</script>就弹出了窗口。",
    "加粗用<b>和</b>，换行用<br>标签，注释写成<!-- 说明 -->即可。",
    "<p>标签用于段落，最后写上</p>就行。",
    "先写<div>再写内容，最后补上</div>即可。",
    "Put <style> before the rules and </style> after them.",
    "The <em> element stresses a word, until </em> ends it.",
    '<video src="a.mp4"> no longer plays by itself. Users must click.',
    "排版常用<p>和<div>。<p>是段落。",
    "写<br>能换行，而<br>是空元素。",
    "<p>是常用的标签。",
    "# of beds: 40\n\nSee __main__.",
    "Write “<br>” for a new line.",
]


@pytest.mark.parametrize("text", CLEANED, ids=range(len(CLEANED)))
def test_markup_goes(text):
    assert clean(text) == CLEANED[text]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays_exactly(text):
    assert clean(text) == text


def test_the_file_says_what_is_markup():
    assert clean("甲<b>乙</b>&amp;", "none") == "甲<b>乙</b>&amp;"
    assert clean("甲<video>乙", "html") == "甲"
    assert clean("It is\n*new*.", "markdown") == "It is new."


def test_the_file_says_whether_it_is_segmented():
    names, in_words, prose = "成都 重庆 西安 兰州", "新桥 今日 通车 ， 市民 叫好 。", "新桥今日通车，市民叫好。"
    assert is_segmented([in_words, names, "English"])
    assert not is_segmented([names, names])
    assert not is_segmented([in_words, prose, prose])
    assert clean_summary("新桥 通车", segmented=True) == "新桥通车"
    assert clean(in_words, segmented=False) == in_words


def test_an_articles_wrapped_lines_are_joined_but_not_a_summarys():
    lines = [
        "The ferry company said on Monday that the island route would",
        "not close before the spring, although its two boats need new",
        "engines.",
    ]
    assert clean("\n".join(lines)) == " ".join(lines)
    assert clean_summary("\n".join(lines)) == "\n".join(lines)


@pytest.mark.parametrize("tag", ["<font>", "<div>", "<p><b id={}>", "<table><td><font size={}>"])
def test_tags_that_are_never_closed_lose_no_text(tag):
    page = "".join(f"{tag.format(number)}甲" for number in range(1200))
    assert clean(f"<p>{page}</p>").replace("\n", "") == "甲" * 1200


def test_a_large_table_of_unclosed_tags_keeps_its_numbers_apart():
    page = "<table><tr>" + "".join(f"<td><font size=2>{number}</td>" for number in range(200))
    assert clean(page, "html").split() == list(map(str, range(200)))


STORY = "新桥今日通车，两岸居民过江只需五分钟。"


@pytest.mark.parametrize(
    ("page", "is_noted"),
    [
        (f"<p>导语。</p><aside>{STORY}</aside>", True),
        (f"<p>导语。</p><script><p>{STORY}</p>", True),
        (f"<p>导语。</p><!-- <p>{STORY}</p>", True),
        (f'<script>{"count();" * 50}</script><nav>首页</nav><p class="{"wide " * 50}">{STORY}</p>', False),
        ("<p>现价<del>199</del>99元</p>", False),
    ],
)
def test_losing_a_large_share_of_the_words_is_noted(page, is_noted):
    assert cleaning_notes(page, clean(page, "html")) == (MUCH_CLEANED,) * is_noted


PROSE = st.lists(st.sampled_from([*"<>*_#[]()  ，。", "**", "新桥", "通车", "12", "3.5", "x", "rate"]), max_size=14)


@settings(max_examples=500)
@given(PROSE.map("".join).filter(lambda text: not re.search(r"(?<!\S)\*\*[0-9a-z][^*]+\*\*", text)))
def test_prose_comes_through_unchanged(text):
    assert clean(text, segmented=False) == text


WORDS = st.sampled_from(["新桥", "通车。", "a b", "3<5", "<三体>", "AT&T", "<p>", "&amp;", "**", "# x", '"', "[1](/a)"])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=3), st.sampled_from(["b", "a", "x-y"]))
def test_any_paragraphs_come_back_from_a_page(paragraphs, tag):
    inline = [[f'<{tag} id="a">{html.escape(word)}</{tag}>' for word in words] for words in paragraphs]
    page = "\n".join(f"<p>{''.join(words)}</p>" for words in inline)
    assert clean(page) == "\n".join(map("".join, paragraphs))


@pytest.mark.parametrize("markup", ["html", None])
def test_a_dressed_article_gives_the_numbers_that_a_reader_sees(markup):
    for seed in range(300):
        page, numbers = dressed_article(seed)
        assert re.findall("[0-9]+", clean(page, markup)) == numbers, page


JUNK = ["<", ">", "</", "p", "<p>", "</p>", "<!--", "-->", "<![", "<script>", "</html>", ' a="', "&", "&#", "0;", "\0"]
JUNK += ["\ud83d", "**", "](/a)", "![", "# ", "```", "\n", " ", "新", "<Paragraph>", "&lt;", "|---|", "&#xD800;"]
JUNK += ["<sup>", "</sup>", "<frameset>", "<svg>"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(JUNK), max_size=12).map("".join), st.sampled_from(["html", "markdown", None]))
def test_broken_markup_gives_text_with_no_new_words(text, markup):
    assert clean(text, markup).count("新") <= text.count("新")
