import pytest

from unimo_sum.data.columns import refuse_swapped
from unimo_sum.data.reading import read_records
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings

ARTICLE, TITLE = "新桥今日通车，全长一千二百米，市民出行更加便捷。", "新桥今日通车"


def checked(data, **flags):
    return [(row.source, *row.references) for row in refuse_swapped(read_records(data, FileSettings(**flags)))]


def test_swapped_columns_are_refused(save):
    path = save("a.tsv", f"{TITLE}\t{ARTICLE}\n" * 300)
    with pytest.raises(UserError, match=r"shorter than their titles.*\n.*--source_field 2 --target_field 1$"):
        checked(path, source_field="1", target_field="2")
    assert checked(path, source_field="2", target_field="1") == [(ARTICLE, TITLE)] * 300


def test_a_publisher_is_not_the_article_in_any_of_the_files(save):
    good = save("a.csv", "content,title\n" + f"{ARTICLE},{TITLE}\n" * 300)
    bad = save("b.csv", f"title,source,news text,keywords\n{TITLE},日报,{ARTICLE},{ARTICLE * 2}\n")
    with pytest.raises(UserError, match=r"b\.csv(.|\n)*--source_field 'news text' --target_field title$"):
        checked([good, bad])


@pytest.mark.parametrize("pairs", [[(TITLE, TITLE + "了")], [("暂无", TITLE), (ARTICLE, TITLE)], [("", TITLE)]])
def test_a_few_short_sources_are_no_mistake(pairs):
    assert checked([{"content": source, "title": title} for source, title in pairs]) == pairs


def test_named_tags_are_dropped():
    titles, tags = ["通车(图)", "通车 （图）", "【快讯】通车(图)", "通车(一)", "通(图)车"], ["【快讯】", "(图)"]
    records = read_records([{"content": "甲(图)", "title": title} for title in titles], FileSettings(drop_tags=tags))
    kept = [(record.source, *record.references) for record in records]
    assert set(kept) == {("甲(图)", "通车"), ("甲(图)", "通车(一)"), ("甲(图)", "通(图)车")}


@pytest.mark.parametrize("origin", ["日报", "The Evening Post", "https://a.example/1"])
@pytest.mark.parametrize("article", [ARTICLE, "The bridge opened on Monday after two years of work on it."])
def test_a_publisher_is_not_the_article_where_there_are_no_titles(origin, article):
    rows = [{"source": origin, "news": article}] * 3
    with pytest.raises(UserError, match=r"--source_field news$"):
        checked(rows)
    assert checked(rows, source_field="source") == [(origin,)] * 3


def test_an_article_is_kept_beside_a_longer_column():
    assert checked([{"content": ARTICLE, "comments": ARTICLE * 9}]) == [(ARTICLE,)]
