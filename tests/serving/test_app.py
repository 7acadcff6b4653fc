import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from tests.tiny import SAVED
from unimo_sum import Summarizer
from unimo_sum.serving import app
from unimo_sum.settings import DecodingSettings, names
from unimo_sum.summarizer import Summary


def test_concurrent_callers_get_what_the_library_gives(serve, export):
    choices = [{}, {"num_beams": 2, "num_candidates": 2}, {"decode_strategy": "sampling", "top_k": 5, "max_chars": 6}]
    texts = [json.loads(line)["content"] for line in (export.parent / "rows.jsonl").read_bytes().splitlines()]
    calls = [([texts[index % 4], ""], choices[index % 3]) for index in range(8)]
    calls.insert(0, (texts * 3, {"num_beams": 16}))  # a long request, which runs beside the others
    library = Summarizer.from_pretrained(export)
    expected = [asdict(each) for texts, settings in calls for each in library.summarize(texts, **settings)]
    server = serve(lambda: Summarizer.from_pretrained(export))
    with ThreadPoolExecutor(9) as pool:
        answers = list(pool.map(lambda call: server.post(*call[0], **call[1]).json(), calls))
    served = [summary for answer in answers for summary in answer["summaries"]]
    for got, wanted in zip(served, json.loads(json.dumps(expected)), strict=True):
        assert abs(got.pop("score") - wanted.pop("score")) < 1e-3
        assert got == wanted
    assert server.post().json() == {"summaries": []}


def test_a_prefix_and_keywords_hold_or_a_note_says_that_they_do_not(serve, export):
    server, text = serve(lambda: Summarizer.from_pretrained(export)), "老街夜市明日开放，游客可免费停车。" * 3
    (steered,) = server.post(text, prefix="今日", keywords=["免费"]).json()["summaries"]
    assert (steered["text"][:2], "免费" in steered["text"], steered["notes"]) == ("今日", True, [])
    (cramped,) = server.post(text, prefix="老街夜市明日", max_chars=3).json()["summaries"]
    assert cramped["notes"] == ["prefix does not fit"]


def test_markup_is_cleaned_once_and_each_span_is_in_the_text_that_it_names(serve, echo):
    echo.summary = Summary("新桥通车", candidates=("新桥通车",))
    sent = "<p>今日<b>新桥</b>通车，写作&amp;lt;。</p>"
    (summary,) = serve().post(sent, explain=True).json()["summaries"]
    assert echo.rounds == [["今日新桥通车，写作&lt;。"]]
    assert summary["source"] == {"text": "今日新桥通车，写作&lt;。", "unread": []}
    (evidence,) = summary["evidence"]
    assert evidence["copied_from_source"] == [[2, 6]]
    assert [sent[start:end] for start, end in evidence["copied"]] == ["新桥", "通车"]


def test_a_text_of_fifty_thousand_digits_is_answered(serve, export):
    answer = serve(lambda: Summarizer.from_pretrained(export)).post("第" + "7" * 49_999, explain=True)
    assert answer.json()["summaries"][0]["source"] == {"text": "第" + "7" * 49_999, "unread": []}


def test_a_refusal_names_its_cause_and_never_reaches_the_model(serve, echo):
    server = serve(limit_body_bytes=4000, limit_texts=2, limit_text_chars=5)
    for body, status, named in [
        ('{"texts": ["%s"]}' % ("a" * 4000), 413, "limit_body_bytes of 4000"),
        (iter([b" " * 3000] * 2), 413, "limit_body_bytes of 4000"),
        ('{"texts": ["a", "b", "c"]}', 413, "limit_texts of 2"),
        ('{"texts": ["a", "abcdef"]}', 413, "texts[1] is 6, over the server's limit_text_chars of 5"),
        ('{"texts": ["a"], "num_beams": 17}', 422, "limit_beams of 16"),
        ('{"texts": ["a"], "num_candidates": 17}', 422, "limit_beams of 16"),
        ('{"texts": ["a"], "decode_strategy": "sampling", "num_return_sequences": 17}', 422, "limit_beams of 16"),
        ('{"texts": ["a"], "num_beams": 1, "max_dec_len": 129}', 422, "limit_dec_len of 128"),
        ('{"texts": ["a"], "num_beams": 16, "max_dec_len": 33}', 422, "limit_beam_tokens of 512"),
        ('{"texts": ["a"], "banned_words": ["%s"]}' % ("a" * 2001), 422, "limit_banned_chars of 2000"),
        ('{"texts": ["a"], "prefix": "%s", "keywords": ["b"]}' % ("a" * 100), 422, "limit_required_chars of 100"),
        (json.dumps({"texts": ["a"], "keywords": list(map(str, range(60)))}), 422, "limit_required_chars of 100"),
        ('{"texts": ["a"], "instruction": "abcdef"}', 413, "instruction is 6, over the server's limit_text_chars"),
        ('{"texts": ["a"], "keywords": [1, 2]}', 422, "keywords.0: "),
        ('{"texts": ["a"], "max_seq_len": 257}', 422, "max_seq_len of 256"),
        ('{"texts": ["a"], "num_return_sequences": 7}', 422, "Raise num_beams"),
        ('{"texts": ["a"], "num_beams": 0}', 422, "num_beams: "),
        ('{"texts": ["a"], "temperature": NaN}', 422, "temperature: "),
        ('{"texts": ["a"], "temperature": 1e999}', 422, "temperature: "),
        ('{"texts": ["a"], "batch_size": 999}', 422, "batch_size: "),
        ('{"texts": ["\\ud800"]}', 422, "Invalid JSON"),
        (b'{"texts": ["\xff"]}', 422, "Invalid JSON"),
        ("[" * 3000, 422, "Invalid JSON"),
        ('{"texts": "a"}', 422, "texts: "),
        ('{"texts": [null]}', 422, "texts.0: "),
    ]:
        response = server.client.post("/v1/summarize", content=body)
        assert (response.status_code, named in response.json()["detail"]) == (status, True), response.text
        assert response.json().get("limit") == next((word for word in named.split() if "limit_" in word), None)
    assert echo.rounds == []
    assert server.post("abcde", "b", num_beams=16, max_dec_len=32).status_code == 200


def test_a_full_queue_answers_503_and_recovers(serve, echo, until):
    server = serve(limit_queue=2)
    echo.gate.clear()
    with ThreadPoolExecutor() as pool:
        held = pool.submit(server.post, "a", "b", "c")
        until(lambda: echo.rounds)
        refused = server.post("d")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert server.client.get("/health").json() == {"status": "ok"}
        assert "unimo_sum_queue_texts 3.0" in server.client.get("/metrics").text
        echo.gate.set()
    assert held.result().status_code == server.post("d").status_code == 200
    lines = set(server.client.get("/metrics").text.splitlines())
    assert {'unimo_sum_requests_total{status="200"} 2.0', 'unimo_sum_requests_total{status="503"} 1.0'} < lines
    assert {"unimo_sum_batch_texts_sum 4.0", "unimo_sum_request_seconds_count 2.0"} < lines


def raw_request(port, body, size):
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    connection.sendall(b"POST /v1/summarize HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (size, body))
    return connection


def test_callers_who_leave_give_up_their_places(serve, echo, until):
    server = serve()
    echo.gate.clear()
    with raw_request(server.port, b'{"texts": ["a"]}', 16):
        until(lambda: echo.rounds)
        with raw_request(server.port, b'{"texts": ["b"]}', 16):
            until(lambda: server.batcher.held() == 2)
    until(lambda: server.batcher.held() == 0)
    echo.gate.set()
    assert server.post("c").status_code == 200
    assert echo.rounds == [["a"], ["c"]]


def test_a_caller_who_never_reads_cannot_hold_up_a_shutdown(serve, echo):
    echo.summary = Summary("a" * 20_000_000)  # more than the sockets' buffers hold
    server = serve(grace_seconds=0.1)
    with raw_request(server.port, b'{"texts": ["a"]}', 16) as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        server.stop()


def test_a_request_that_outlasts_the_grace_period_gets_503(serve, echo, until):
    server = serve(grace_seconds=0.1)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(server.post, "endless")
        until(lambda: echo.steps)
        server.stop()
    assert (answer.result().status_code, "stopping" in answer.result().json()["detail"]) == (503, True)


def test_a_stalled_upload_is_ended(serve, monkeypatch):
    monkeypatch.setattr(app, "BODY_SECONDS", 0.01)
    with raw_request(serve().port, b"{", 16) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_a_failure_is_logged_without_the_text(serve, caplog):
    server = serve()
    response = server.post("poison", "机密")
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert "机密" not in caplog.text + response.text
    assert server.post("a").status_code == 200


def test_the_key_guards_the_api_and_the_metrics(serve):
    server = serve(api_key="sesame")
    for header, status in [(b"", 401), (b"Bearer sesam", 401), ("Bearer 芝麻".encode(), 401), (b"Bearer sesame", 200)]:
        server.client.headers = {b"Authorization": header}
        answers = server.post("a"), server.client.get("/v1/settings"), server.client.get("/metrics")
        assert [answer.status_code for answer in answers] == [status] * 3
        assert [server.client.get(path).status_code for path in ("/", "/health", "/openapi.json")] == [200] * 3


def test_a_keyless_server_answers_only_its_own_names_and_those_allowed(serve, echo):
    client = serve(hosts=["News.example", "https://desk.example:8443"]).client
    for headers, status in [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "news.example", "Origin": "https://NEWS.example"}, 200),
        ({"Origin": "https://desk.example:8443"}, 200),
        ({"Host": "other.example:8000"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        answers = [client.get(path, headers=headers) for path in ("/", "/openapi.json", "/v1/settings", "/metrics")]
        answers.append(client.post("/v1/summarize", json={"texts": ["a"]}, headers=headers))
        assert [answer.status_code for answer in answers] == [status] * 5, headers
    assert "--allowed_hosts" in answers[-1].json()["detail"]
    assert len(echo.rounds) == 4


def test_openapi_has_every_decoding_setting_with_its_bounds(serve):
    client = serve().client
    operation = client.get("/openapi.json").json()["paths"]["/v1/summarize"]["post"]
    fields = operation["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert fields.keys() == {"texts", "explain", "max_seq_len", "long_source", *names(DecodingSettings)}
    assert fields["num_beams"]["minimum"] == 1
    assert "default" not in fields["num_beams"]
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_only_a_server_that_starts_with_windows_reads_in_windows(serve, export):
    text = "新桥今日通车。" * 20
    assert serve().post(text, long_source="windows").status_code == 422
    server = serve(lambda: Summarizer.from_pretrained(export, long_source="windows"))
    (summary,) = server.post(text, explain=True).json()["summaries"]
    assert (summary["truncated"], summary["source"]["unread"]) == (False, [])


@pytest.mark.parametrize(
    ("typed", "keywords"),
    [
        ("净利润,58%", ("净利润", "58%")),
        ("暴雨;停课", ("暴雨", "停课")),
        (" 1,500米、New York ", ("1,500米", "New York")),
    ],
)
def test_keywords_in_one_text_are_split_as_a_files_are(serve, echo, typed, keywords):
    plans, run = [], echo.run
    echo.run = lambda texts, plan, on_step: plans.append(plan) or run(texts, plan, on_step)
    assert serve().post("a", keywords=typed).status_code == 200
    assert plans[0].decoding.keywords == keywords


@pytest.mark.parametrize("family", ["qwen3", "bart", "t5"])
def test_any_family_is_served_as_the_library_runs_it(serve, family):
    library, text = Summarizer.from_pretrained(SAVED / family, max_dec_len=8), "The ferry sails again. " * 40
    server = serve(library.fork)
    candidates = server.client.get("/v1/settings").json()["page"]["num_candidates"]
    (served,) = server.post(text, explain=True, num_candidates=candidates).json()["summaries"]
    (expected,) = library.summarize(text, num_candidates=candidates)
    assert served["candidates"] == list(expected.candidates) != []
    assert bool(served["source"]["unread"]) == expected.truncated
    assert server.post(text, long_source="windows").status_code == 422


def test_a_model_that_quotes_takes_keywords_whatever_the_limit_on_beams(serve):
    server = serve(lambda: Summarizer(None, {"max_dec_len": 100}), limit_beams=2)
    text = "渡轮今日恢复航行，票价保持不变。老街夜市将在明日开放，游客可以免费停车。湖边公园下月开始整修。"
    (summary,) = server.post(text, keywords=["夜市"], num_sentences=1).json()["summaries"]
    assert "夜市" in summary["text"]
    assert server.client.get("/v1/settings").json()["page"] == {"num_candidates": 1}
