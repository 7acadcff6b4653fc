from html.parser import HTMLParser

import pytest

from unimo_sum.metrics.html_report import as_html, example_rows
from unimo_sum.metrics.plots import length_chart, source_length_chart, ticks_up_to
from unimo_sum.metrics.report import build_report
from unimo_sum.metrics.results import ScoredRow


class Page(HTMLParser):
    def __init__(self, report, title="Scores"):
        super().__init__()
        self.tags, self.attributes, self.text, self.marked = [], set(), "", []
        self.feed(as_html(report, title))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")

    def handle_data(self, data):
        self.text += data
        if self.tags[-1:] == ["mark"]:
            self.marked.append(data)


def test_users_text_stays_text_and_nothing_is_fetched():
    markup = '</dd><script>f()</script><img src="x"> {{ 7 * 7 }} &amp;'
    report = build_report([f"甲{markup}"], [[f"乙{markup}"]], sources=[f"丙{markup}"])
    page = Page(report, f"丁{markup}")
    assert all(lead + markup in page.text for lead in "甲乙丙丁")
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes


def test_copied_spans_are_marked_in_the_source():
    source = "记者获悉，新桥今日通车，此后市民出行更便捷。"
    page = Page(build_report(["新桥今日通车 出行更便捷"], [["新桥通车"]], sources=[source]))
    assert page.marked == ["Marked", "新桥今日通车", "出行更便捷"]
    assert source in page.text
    assert page.tags.count("svg") == 3


def test_a_very_long_source_is_cut_with_a_note():
    page = Page(build_report(["新桥"], [["新桥"]], sources=["桥" * 6000]))
    assert "(1,000 more characters)" in page.text


@pytest.mark.parametrize("prediction", ["", "新桥今日通车"])
def test_page_with_no_sources_and_extreme_scores(prediction):
    page = Page(build_report([prediction], [["新桥今日通车"]], baseline=[prediction]))
    assert page.tags.count("svg") == 2
    assert "p, paired test" in page.text


@pytest.mark.parametrize(("count", "shown"), [(1, 1), (2, 2), (3, 3), (10, 10), (100, 24)])
def test_examples_are_the_extremes_and_never_repeat(count, shown):
    best, worst, sample = example_rows([ScoredRow(n, "", [], "", (0, 0, n)) for n in range(count)]).values()
    assert len({row.number for row in best + worst + sample}) == len(best + worst + sample) == shown
    assert best[0].number == count - 1
    assert count == 1 or worst[0].number == 0


def test_length_chart_keeps_outliers_in_its_last_bar():
    chart = length_chart({"predictions": [3] * 99 + [900], "references": [4] * 50 + [5] * 50})
    assert chart == (["3", "4", "5+"], {"predictions": [99, 0, 1], "references": [0, 50, 50]})


def test_scores_are_grouped_by_source_length():
    assert source_length_chart(range(10), [10] * 5 + [30] * 5) == (["0–4", "5–9"], {"predictions": [10, 30]})
    assert source_length_chart([7] * 30, [10, 30] * 15) == (["7–7"], {"predictions": [20]})


@pytest.mark.parametrize(("highest", "ticks"), [(0, [0, 0.2]), (23, [0, 5, 10, 15, 20, 25]), (26, [0, 10, 20, 30])])
def test_ticks(highest, ticks):
    assert ticks_up_to(highest) == ticks
