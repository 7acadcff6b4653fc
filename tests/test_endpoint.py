"""A model at an endpoint, against a stand-in on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests.stand_in import MODEL, error, standing_in
from tests.tiny import ROOT, rows_of, write_rows
from unimo_sum import Summarizer, UserError
from unimo_sum.endpoint import client
from unimo_sum.endpoint.address import KEY_VARIABLE, Address
from unimo_sum.serving.app import create_app
from unimo_sum.serving.batcher import Batcher
from unimo_sum.settings import Limits

ARTICLE, TITLE = "新桥今日通车，市民出行更便捷。", "新桥今日通车"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "sesame")
    with standing_in(key="sesame") as server:
        yield server


def summarizer_at(server, **settings):
    return Summarizer.from_pretrained(MODEL, endpoint=server.url, **settings)


def reply(text):
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}, {}


def test_replies_are_cleaned_kept_in_order_and_asked_for_so_many_at_once(server):
    server.seconds = 0.05
    articles = [f"新桥{number}号通车，市民出行更便捷。" for number in range(12)]
    summaries = summarizer_at(server, batch_size=3).summarize([*articles, "", "……"])
    assert [summary.text for summary in summaries] == [f"新桥{number}号通车" for number in range(12)] + ["", ""]
    assert sorted(server.articles) == sorted(articles)
    assert 1 < server.most_busy <= 3


def test_a_failed_reply_is_its_rows_warning_and_not_its_title(cli, server):
    expected = {"REFUSE": "refused", "DECLINE": "refused", "EMPTY": "empty reply", "THINK": "reply cut off"}
    expected |= {"CUT": "reply cut off", "FILTER": "filtered", "BLOCK": "filtered", "CRASH": "no reply"}
    write_rows(Path("rows.jsonl"), [{"content": ARTICLE + word} for word in [*expected, "INVENT", ""]])
    flags = ["--model_name_or_path", MODEL, "--endpoint", server.url, "--predict_file", "rows.jsonl"]
    result = cli("predict", *flags, "--output_path", "out.jsonl")
    assert [(row["prediction"], row["warnings"]) for row in rows_of("out.jsonl")] == [
        *(("", [warning]) for warning in expected.values()),
        ("新桥耗资987亿元", ["not in the source: 987亿元"]),
        (TITLE, []),
    ]
    assert (result.status, "80 tokens in and 24 out" in result.err) == (0, True)
    assert "sesame" not in result.err + Path("out.jsonl").read_text(encoding="utf-8")


def test_a_busy_endpoint_is_asked_again_when_it_says(server):
    server.next_answers = [error(429, "Slow down.", {"Retry-After": "0.7"})]  # the client's own first wait is 0.5 s
    assert summarizer_at(server).summarize(ARTICLE)[0].text == TITLE
    assert server.times[1] - server.times[0] >= 0.7


def test_an_article_past_the_context_is_shortened(server):
    server.context = 500
    (summary,) = summarizer_at(server).summarize(ARTICLE * 100)
    assert (summary.text, summary.truncated) == (TITLE, True)


def test_a_document_past_the_context_is_read_in_parts(cli, server):
    server.context, sentences = (
        500,
        [f"新桥{number}号通车，市民出行更便捷，沿岸的村民都很高兴。" for number in range(60)],
    )
    Path("report.txt").write_text("".join(sentences), encoding="utf-8")
    result = cli("summarize", "report.txt", "--model_name_or_path", MODEL, "--endpoint", server.url)
    read = "".join(article for article in server.articles if len(article) <= 500)
    assert (result.status, [sentence for sentence in sentences if sentence not in read]) == (0, [])


def test_a_model_that_takes_no_temperature_is_asked_without(server):
    server.next_answers = [error(400, "Unsupported value.", param="temperature")]
    assert summarizer_at(server).summarize(ARTICLE)[0].text == TITLE
    assert [request.get("temperature") for request in server.requests] == [0, None]


@pytest.mark.parametrize(
    ("controls", "wish", "replies", "text", "notes"),
    [
        ({"max_chars": 4}, "不超过4个字", [TITLE, "新桥通车"], "新桥通车", ()),
        (
            {"max_chars": 4, "instruction": "拟题。"},
            "拟题。 不超过4个字",
            [TITLE] * 2,
            TITLE,
            ("reply misses a control",),
        ),
        ({"keywords": ["市民"]}, "必须包含“市民”", ["市民过新桥"], "市民过新桥", ()),
        ({"prefix": "快讯："}, "以“快讯：”开头", [TITLE, "快讯：通车"], "快讯：通车", ()),
        ({"banned_words": ["今日"]}, "不要出现“今日”", [TITLE] * 2, "", ("reply has a banned word",)),
        ({"num_sentences": 2}, "2句话", ["新桥通车。", "新桥通车。出行便捷。"], "新桥通车。出行便捷。", ()),
    ],
)
def test_controls_are_asked_for_and_checked(server, controls, wish, replies, text, notes):
    server.next_answers = list(map(reply, replies))
    (summary,) = summarizer_at(server).summarize(ARTICLE, **controls)
    assert (summary.text, summary.notes, len(server.requests)) == (text, notes, len(replies))
    assert wish in server.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("setting", [{"num_beams": 4}, {"num_candidates": 3}, {"long_source": "windows"}])
def test_what_only_a_search_can_do_is_refused_by_name(server, setting):
    with pytest.raises(UserError, match=f"cannot honour --{next(iter(setting))}"):
        summarizer_at(server, **setting)


@pytest.mark.parametrize(
    ("name", "path", "key", "answer", "cause"),
    [
        (MODEL, "/v1", "wrong-secret", None, f"refused the key. Put the right one in {KEY_VARIABLE}"),
        (MODEL, "/v1", "", None, "wants a key"),
        ("big-modle", "/v1", "sesame", None, f"does not list big-modle. Give one of: {MODEL}"),
        ("big-modle", "/v1", "sesame", error(400, "No such model for sesame"), "400: No such model for [the key]"),
        (MODEL, "", "sesame", None, "Most end in /v1"),
        (MODEL, "/v1", "sesame", (200, "<html>Welcome</html>", {}), "does not answer as an OpenAI-style endpoint"),
        (MODEL, "/v1", "sesame", (307, "", {"Location": "/elsewhere"}), "redirects to /elsewhere"),
        (MODEL, "/v1", "sesame", error(429, "Out of credit.", {"Retry-After": "0.001"}), "account's quota"),
        (MODEL, "/v1", "sesame", error(503, "Loading.", {"Retry-After": "0.001"}), "503: Loading."),
    ],
)
def test_a_fault_that_is_no_articles_stops_the_run(cli, monkeypatch, server, name, path, key, answer, cause):
    monkeypatch.setenv(KEY_VARIABLE, key)
    server.next_answers = [answer] * 20 if answer else []
    url = server.url.removesuffix("/v1") + path
    result = cli("predict", "--model_name_or_path", name, "--endpoint", url, "--text", ARTICLE)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert not key or key not in result.err


def test_a_closed_port_and_a_stuck_server_are_named(monkeypatch, server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="Could not reach"):
            Summarizer.from_pretrained(MODEL, endpoint=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    for name, value in {"REPLY_SECONDS": 0.05, "RETRIES": 0, "HARMLESS_RETRIES": 0}.items():
        monkeypatch.setattr(client, name, value)
    server.seconds = 1
    with pytest.raises(UserError, match="did not answer in time"):
        summarizer_at(server).summarize(ARTICLE)


def test_an_openai_accounts_secrets_go_nowhere_else(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "sk-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer sk-private\nX-Team: sk-private")
    with standing_in() as server:
        assert summarizer_at(server).summarize(ARTICLE)[0].text == TITLE
    assert len(server.headers) == 2
    assert "sk-private" not in str(server.headers)
    # These are only read, and nothing is sent.
    urls = ["https://api.openai.com/v1/", "http://api.openai.com/v1", "https://api.openai.com.example/v1"]
    assert [Address.of(url).key for url in urls] == ["sk-private", "", ""]


@pytest.mark.parametrize(
    "url", ["http://me:hunter2@localhost/v1", "http://localhost/v1?key=hunter2", "hunter2", "http://[x"]
)
def test_an_address_with_a_secret_or_no_scheme_is_refused_and_not_repeated(url):
    with pytest.raises(UserError, match="--endpoint") as refusal:
        Address.of(url)
    assert "hunter2" not in str(refusal.value)


def test_an_endpoint_needs_no_paddle(server):
    argv = ["predict", "--model_name_or_path", MODEL, "--endpoint", server.url, "--text", ARTICLE]
    code = f"import sys; sys.path[0] = {str(ROOT)!r}; sys.modules['paddle'] = None; from unimo_sum.cli import main"
    result = subprocess.run([sys.executable, "-c", f"{code}; main({argv!r})"], capture_output=True, encoding="utf-8")
    assert result.stdout == f"{TITLE}\n", result.stderr


def test_a_server_passes_summaries_on_and_hides_its_endpoint_when_that_fails(server):
    batcher = Batcher(summarizer_at(server).fork, 8)
    with TestClient(create_app(batcher, Limits(limit_dec_len=256), None, ()), base_url="http://127.0.0.1") as caller:
        good = caller.post("/v1/summarize", json={"texts": [ARTICLE]})
        server.key = "another"
        bad = caller.post("/v1/summarize", json={"texts": [ARTICLE]})
    batcher.close()
    assert TITLE in good.text
    assert (bad.status_code, str(server.server_port) in bad.text) == (502, False)
