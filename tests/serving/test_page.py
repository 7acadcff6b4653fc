import shutil

import pytest

from unimo_sum.summarizer import Summary

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


def test_candidates_are_ranked_with_their_evidence_and_text_stays_text(browser, serve, echo):
    markup = "<img src=x onerror=alert(1)>"
    article = f"😀𠮷{markup}隧道今天通车，全长15公里。"
    echo.summary = Summary("隧道全长15公里", truncated=True, candidates=("隧道全长15公里", "今天通车7公里<b>"))
    server, fetched, errors = serve(), [], []
    with browser.new_page(locale="zh-CN") as page:
        page.on("request", lambda request: fetched.append(request))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        page.get_by_label("文章").fill(article)
        page.get_by_label("最多字数").fill("12")
        page.get_by_role("button", name="生成摘要").click()
        expect(page.locator("#source mark")).to_have_text(["隧道", "全长15公里"])
        expect(page.locator("#source")).to_have_text(article)
        expect(page.locator("#truncated")).to_be_visible()
        expect(page.locator("#unfinished")).to_be_hidden()
        assert fetched[-1].post_data_json == {"texts": [article], "explain": True, "max_chars": 12, "num_candidates": 4}

        page.get_by_role("button", name="English").click()
        second = page.locator("li button").nth(1)
        expect(second).to_contain_text("今天通车7公里<b>Not in the article: 7公里")
        expect(page.locator("li mark").first).to_have_text("7公里")
        second.click()
        expect(page.locator("#source mark").first).to_have_text("今天通车")
        assert page.locator("img, b").count() == 0
    assert [request.url for request in fetched if not request.url.startswith(server.url)] == errors == []


def test_the_page_asks_for_the_key_and_shows_a_refusal(browser, serve, echo):
    echo.summary = Summary("Rain", candidates=("Rain",))
    with browser.new_page(locale="en-GB") as page:
        page.goto(serve(api_key="sesame").url)
        expect(page.get_by_role("status")).to_have_text("Enter this server's API key.")
        page.get_by_label("API key").fill("sesame")
        page.get_by_label("Article").fill("Rain delays the match.")
        page.get_by_label("Most tokens").fill("200")
        page.get_by_role("button", name="Summarize").click()
        expect(page.get_by_role("status")).to_contain_text("limit_dec_len of 128")
        page.get_by_label("Most tokens").fill("20")
        page.get_by_role("button", name="Summarize").click()
        expect(page.locator("li")).to_have_text(["Rain"])
