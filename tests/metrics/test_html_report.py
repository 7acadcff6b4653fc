import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from string import Formatter

import pytest

from unimo_sum.metrics.html_report import as_html, example_rows, length_chart, source_length_chart, ticks_up_to
from unimo_sum.metrics.report import ScoredRow, build_report
from unimo_sum.metrics.rouge import Rouge
from unimo_sum.metrics.wording import PHRASES


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.attributes, self.text, self.marked = [], set(), "", []
        self.feed(as_html(report))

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
    report = build_report([f"甲{markup}"], [[f"乙{markup}"]], sources=[f"丙{markup}"], baseline=[f"戊{markup}"])
    page = Page(replace(report, files={"baseline": f"丁{markup}"}))
    assert all(lead + markup in page.text for lead in "甲乙丙丁戊")
    assert not {"script", "img", "link"} & set(page.tags)
    assert "src" not in page.attributes
    assert re.findall('href="(.*?)"', as_html(report)) == ["#best"]


def test_characters_that_a_display_would_obey_are_shown_as_escapes():
    text = "新桥\x1b[2J\u202e通车"
    report = replace(build_report([text], [text], sources=[text], baseline=[text]), files={"baseline": text})
    for shown in (as_html(report), str(report)):
        assert not {"\x1b", "\u202e"} & set(shown)
        assert r"新桥\x1b[2J\u202e通车" in shown


def test_the_worst_rows_are_linked_and_empty_ones_only_counted():
    html = as_html(build_report([""] * 9 + ["Bridge opens", "Bridge shuts", "Tunnel shuts"], ["Bridge opens"] * 12))
    assert html.index('<a href="#worst">') < html.index("<table>")
    worst = html[html.index('id="worst"') : html.index('id="best"')]
    assert "empty in 9 rows: 1, 2, 3, 4, 5, 6, 7, 8, 9." in worst
    assert re.findall(r"<dt>row (\d+)", worst) == ["12"]


def test_english_is_cut_at_spaces():
    source = "extraordinarily " * 60 + "ferry sails again " + "unquestionably " * 60
    shown = Page(build_report(["ferry sails again"], ["Ferry sails"], sources=[source])).text.rpartition("source")[2]
    assert shown.count("more characters") == 2
    assert set(re.findall("[a-z]+", shown)) == {*source.split(), "more", "characters"}


def test_copied_spans_are_marked_in_the_source():
    source = "记者获悉，新桥今日通车，此后市民出行更便捷。"
    page = Page(build_report(["新桥今日通车 出行更便捷"], [["新桥通车"]], sources=[source]))
    assert page.marked == ["新桥今日通车", "出行更便捷"]
    assert source in page.text
    assert page.tags.count("svg") == 3


def test_passages_around_copied_text_are_shown_from_deep_in_a_source():
    source = "甲" * 6000 + "据悉新桥通车在即" + "乙" * 1000
    page = Page(build_report(["新桥通车"], [["新桥"]], sources=[source]))
    assert page.marked == ["新桥通车"]
    assert f"{'甲' * 200} ……（略去 5,752 字）…… {'甲' * 48}据悉新桥通车在即{'乙' * 48} ……（略去 952 字）" in page.text


@pytest.mark.parametrize(
    ("title", "language", "verdict"),
    [("新桥通车", "zh-CN", "分不出高下"), ("Bridge opens", "en", "not clearly better")],
)
def test_the_page_is_in_the_datas_language_and_opens_with_the_verdict(title, language, verdict):
    html = as_html(build_report([title], [title], sources=[title]))
    assert f'<html lang="{language}">' in html
    assert html.index(verdict) < html.index("<h2>")


def test_both_languages_fill_in_the_same_values():
    for phrases in PHRASES.values():
        english, chinese = ({field[1:3] for field in Formatter().parse(text) if field[1]} for text in phrases)
        assert english == chinese


# What reaches past the page's sides, or hides some of its content.
CUT_OFF = """() => [...document.body.querySelectorAll("*")].filter(element => {
    const box = element.getBoundingClientRect(), clips = getComputedStyle(element).overflow != "visible";
    const hides = element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1;
    return box.left < 0 || box.right > innerWidth || (clips && hides);
}).map(element => element.outerHTML.slice(0, 80))"""


def test_nothing_is_cut_off_in_a_browser_on_a_desktop_a_telephone_or_paper():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    pages = []
    for title, filler in [("Trains run again. Fares stay low.", "and so on "), ("列车今日复开。票价不变。", "等等")]:
        source = f"{filler * 100}{'x' * 150} {title}"
        report = build_report([title], [title], sources=[source], baseline=["?"])
        pages.append((title, as_html(replace(report, files={"baseline": "old" * 40}))))
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        tab = driver.chromium.launch(executable_path=chromium, args=quiet).new_page()
        for title, html in pages:
            tab.set_content(html)
            for width, media in [(1280, "screen"), (390, "screen"), (718, "print")]:  # A4 less its margins
                tab.set_viewport_size({"width": width, "height": 660})
                tab.emulate_media(media=media)
                assert tab.evaluate(CUT_OFF) == [], (title, width)
                assert tab.locator(".verdict").first.bounding_box()["y"] < 200
                assert tab.locator("mark").first.inner_text() == title


@pytest.mark.parametrize("prediction", ["", "新桥今日通车"])
def test_page_with_no_sources_and_extreme_scores(prediction):
    page = Page(build_report([prediction], [["新桥今日通车"]], baseline=[prediction]))
    assert page.tags.count("svg") == 2
    assert "配对检验 p 值" in page.text


@pytest.mark.parametrize(("count", "shown"), [(1, 1), (2, 2), (3, 3), (10, 10), (100, 24)])
def test_examples_are_the_extremes_and_never_repeat(count, shown):
    worst, best, sample = example_rows([ScoredRow(n, "桥", [], "", Rouge(0, 0, n)) for n in range(count)]).values()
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
