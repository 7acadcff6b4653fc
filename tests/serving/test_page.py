import shutil
from contextlib import ExitStack

import pytest

from unimo_sum import Summarizer, summary
from unimo_sum.summarizer import Summary

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Under this name the test's own server is no secure context, like any that colleagues reach over plain HTTP.
OFFICE, TO_LOOPBACK = "office.test", ["--host-resolver-rules=MAP office.test 127.0.0.1", "--no-proxy-server"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 660}
at_both_widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET + TO_LOOPBACK)


@pytest.fixture
def visit(browser, serve):
    """Open a server's page. It must raise no error, and fetch nothing from elsewhere."""
    faults = []
    with ExitStack() as stack:

        def open_page(url, locale="zh-CN", viewport=DESKTOP):
            page = stack.enter_context(browser.new_page(locale=locale, viewport=viewport))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
            page.goto(url)
            return page

        yield open_page
    assert faults == []


def submit(page, **fields):
    for name, value in fields.items():
        page.fill(f"#{name}", value)
    page.click("#submit")


def says(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)
    expect(page.get_by_role("status")).to_be_in_viewport(ratio=0.99)


def answer_with(echo, *candidates, **fields):
    echo.summary = Summary(candidates[0], candidates=candidates, **fields)


def test_candidates_are_ranked_with_their_evidence_and_text_stays_text(visit, serve, echo):
    answer_with(echo, "隧道全长15公里", "今天通车5公里<b>15公里", "11月18日通车")
    page = visit(serve().url)
    page.get_by_label("文章").fill("<p>😀𠮷&lt;img src=x onerror=alert(1)&gt;隧道<i>今天</i>通车，全长15公里。</p>")
    page.get_by_label("最多字数").fill("12")
    page.get_by_label("指定开头").fill("快讯：")
    page.get_by_label("关键词").fill("隧道,15公里;通车")
    with page.expect_request("**/v1/summarize") as sent:
        page.get_by_role("button", name="生成摘要").click()
    steering = {"prefix": "快讯：", "keywords": "隧道,15公里;通车", "max_chars": 12, "num_candidates": 4}
    assert sent.value.post_data_json == {"texts": [page.input_value("#article")], "explain": True, **steering}
    expect(page.locator("#source")).to_have_text("😀𠮷<img src=x onerror=alert(1)>隧道今天通车，全长15公里。")
    expect(page.locator("#source mark")).to_have_text(["隧道", "全长15公里"])
    expect(page.locator("#notes li")).to_have_count(0)

    page.get_by_role("button", name="English").click()
    _, second, third = page.locator("#candidates li").all()
    expect(second.locator("small")).to_contain_text("Not in the article: 5公里")
    expect(second.locator("mark")).to_have_text(["5公里", "b"])
    expect(third.locator("mark")).to_have_text(["11月", "18日"])
    page.get_by_role("radio").first.press("ArrowDown")
    expect(page.locator("#source mark").first).to_have_text("今天通车")
    assert page.locator("img, b, i").count() == 0


def test_what_a_real_model_did_not_read_is_dimmed_and_never_lit(visit, serve, export):
    read, unread = "老街夜市明日开放，游客可免费停车。湖边公园今日开放，市民可", "免费游园。南山车站明日停车。"
    page = visit(serve(lambda: Summarizer.from_pretrained(export)).url)
    submit(page, article=f"<p>{read}{unread}</p>", prefix="南山车站")
    expect(page.locator(".headline").first).to_contain_text("南山车站")
    expect(page.locator("#source")).to_have_text(read + unread)
    expect(page.locator(".unread")).to_have_text(unread)
    expect(page.locator("#source mark", has_text="南山")).to_have_count(0)
    expect(page.locator("#notes")).to_contain_text(f"只读了 {len(read + unread)} 字中的前 {len(read)} 字")


@at_both_widths
def test_a_headline_is_seen_with_its_warnings_and_copied_over_plain_http(visit, serve, echo, viewport):
    notes = ("short source", "prefix does not fit", "keywords do not fit")
    answer_with(echo, "隧道11月18日通车", "隧道" * 30, truncated=True, finished=False, notes=notes)
    page = visit(serve(hosts=[OFFICE]).url.replace("127.0.0.1", OFFICE), viewport=viewport)
    assert not page.evaluate("isSecureContext")
    submit(page, article="隧道12月8日通车。" * 80 + "a" * 300)
    expect(page.locator("#notes li")).to_contain_text(["原样返回", "开头放不下", "一个也没有采用", "过长", "没有写完"])
    for shown in ("#notes", ".headline", "#candidates small", "#candidates button"):
        expect(page.locator(shown).first).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    page.get_by_role("button", name="复制").first.click()
    expect(page.locator("#candidates button")).to_have_text(["已复制", "复制"])
    page.locator("#prefix").press("ControlOrMeta+V")
    expect(page.locator("#prefix")).to_have_value("隧道11月18日通车")


@at_both_widths
def test_what_a_chosen_candidate_copies_is_brought_into_view(visit, serve, echo, viewport):
    answer_with(echo, "渡轮复航", "夜市开放", "雨" * 300, truncated=True)
    echo.part_read = lambda text, plan: text[:2504]
    page = visit(serve().url, "en-GB", viewport)
    submit(page, article="甲" * 1000 + "渡轮复航" + "乙" * 1400 + "夜市开放" + "丙" * 598)
    expect(page.locator("#notes")).to_contain_text("the first 2,504 of 3,006 characters")
    for rank, lit in [(1, "夜市开放"), (0, "渡轮复航")]:
        page.get_by_role("radio").nth(rank).click()
        expect(page.locator("#source mark")).to_have_text(lit)
        expect(page.locator("#source mark")).to_be_in_viewport(ratio=0.99)


# Each text whose contrast with what lies behind it is under WCAG's 4.5.
FAINT = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    const luminance = (...layers) => {
        for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + .055) / 1.055) ** 2.4);
        return .2126 * r + .7152 * g + .0722 * b + .05;
    };
    const styles = (node) => (node ? [...styles(node.parentElement), getComputedStyle(node)] : []);
    const paper = matchMedia("(prefers-color-scheme: dark)").matches ? "#121212" : "white";
    return [...document.querySelectorAll("p, span, mark, button, small")].filter((node) => {
        const behind = [paper, ...styles(node).map((style) => style.backgroundColor)];
        const ratio = luminance(...behind, getComputedStyle(node).color) / luminance(...behind);
        return Math.max(ratio, 1 / ratio) < 4.5 || styles(node).some((style) => style.opacity < 1);
    }).map((node) => node.outerHTML);
}"""


def test_dimmed_text_can_still_be_read(visit, serve, echo):
    answer_with(echo, "渡轮复航5天", truncated=True)
    echo.part_read = lambda text, plan: text[:7]
    page = visit(serve().url)
    submit(page, article="渡轮今日复航。夜市开放。")
    expect(page.locator(".unread")).to_be_visible()
    page.fill("#prefix", "快讯")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(FAINT) == []


def test_the_keyboard_reaches_cancel_and_a_limit_is_the_servers_present_one(visit, serve, until):
    server = serve()
    page = visit(server.url)
    page.fill("#article", "endless")
    page.locator("#submit").press("Enter")
    until(server.batcher.held)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    says(page, "已取消")
    expect(page.locator("#submit")).to_be_focused()
    server.stop()
    serve(port=server.port, limit_text_chars=5)
    submit(page)
    says(page, "请删减到 5 字以内")


def test_a_result_is_marked_as_old_after_an_edit_and_a_reload_keeps_the_form(visit, serve, echo):
    answer_with(echo, "新桥通车")
    page = visit(serve().url)
    submit(page, article="新桥今日通车。", keywords="新桥")
    expect(page.locator(".headline")).to_be_visible()
    for field, value, old in [
        ("#article", "夜市", True),
        ("#article", "新桥今日通车。", False),
        ("#prefix", "快讯", True),
    ]:
        page.fill(field, value)
        expect(page.get_by_text("以下是旧结果")).to_be_visible(visible=old)
    page.click("#submit")
    expect(page.get_by_text("以下是旧结果")).to_be_hidden()
    page.get_by_role("button", name="English").click()
    page.reload()
    expect(page.get_by_label("Article")).to_have_value("新桥今日通车。")
    expect(page.get_by_label("Keywords")).to_have_value("新桥")


@at_both_widths
def test_a_wrong_key_and_each_limit_are_told_in_plain_words(visit, serve, echo, viewport):
    answer_with(echo, "Rain")
    page = visit(serve(api_key="sesame", limit_text_chars=30, limit_body_bytes=900).url, "en-GB", viewport)
    says(page, "Enter this server's API key.")
    submit(page, key="芝麻")
    says(page, "The API key is wrong.")
    page.get_by_role("button", name="中文").click()
    says(page, "API 密钥不正确")
    for fields, message in [
        ({"key": "sesame"}, "请先粘贴文章。"),
        ({"article": "雨" * 400}, "文章太长，请删减后再试。"),
        ({"article": "雨" * 31}, "请删减到 30 字以内"),
        ({"article": "Rain", "max_dec_len": "200"}, "“最多词元数”须为 1 到 128 的整数。"),
        ({"max_dec_len": "100"}, "请调低“候选数”或“最多词元数”"),
        ({"max_dec_len": "", "prefix": "雨" * 101}, "合计请不要超过 100 字"),
    ]:
        submit(page, **fields)
        says(page, message)
    submit(page, prefix="")
    expect(page.locator(".headline")).to_have_text(["Rain"])
    assert "sesame" not in page.evaluate("JSON.stringify(sessionStorage)")


@at_both_widths
def test_a_stalled_failing_busy_or_stopped_server_gets_a_message(visit, serve, echo, until, viewport):
    server = serve(limit_queue=1)
    page = visit(server.url, viewport=viewport)
    page.clock.install()
    for give_up, message in [
        (page.get_by_role("button", name="取消").click, "已取消"),
        (lambda: page.clock.fast_forward(120_000), "等了 120 秒仍没有结果"),
    ]:
        submit(page, article="endless")
        says(page, "正在生成")
        until(server.batcher.held)
        give_up()
        says(page, message)
        until(lambda: not server.batcher.held())  # the server drops it too
    expect(page.locator("#cancel")).to_be_hidden()

    submit(page, article="poison")
    says(page, "服务出错了")
    other = server.batcher.submit(["endless"], echo.plan())
    submit(page, article="新桥通车。")
    says(page, "服务繁忙")
    other.cancel()
    page.route("**/v1/summarize", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), times=1)
    submit(page)
    says(page, "服务出错了")
    server.stop()
    submit(page)
    says(page, "无法连接服务")


def test_both_languages_have_every_phrase(visit, serve):
    words = visit(serve().url).evaluate("import('./words.js').then((module) => module.WORDS)")
    assert words["en"].keys() == words["zh"].keys()
    assert {note for name, note in vars(summary).items() if name.isupper() and isinstance(note, str)} < set(words["en"])


def test_the_page_says_when_cleaning_took_much_of_an_article(visit, serve, export):
    page = visit(serve(lambda: Summarizer.from_pretrained(export)).url)
    submit(page, article=f"<p>老街夜市明日开放，游客可免费停车。</p><div hidden>{'湖边公园今日开放。' * 5}</div>")
    expect(page.locator("#notes")).to_contain_text("清理时删去了文章的大量文字")


def test_the_page_says_which_keywords_were_left_out(visit, serve, echo):
    answer_with(echo, "渡轮复航", notes=("keywords do not fit",))
    page = visit(serve().url, "en-GB")
    for keywords, note in [("暴雨;停课", "none of them was used"), ("渡轮,58%", "Left out: 58%")]:
        submit(page, article="渡轮今日复航。", keywords=keywords)
        expect(page.locator("#notes")).to_contain_text(note)
