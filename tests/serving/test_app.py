import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from tests.tiny import short_rows
from unimo_sum import Summarizer
from unimo_sum.serving import app
from unimo_sum.settings import DecodingSettings, names


def test_concurrent_callers_get_what_the_library_gives(serve, stock_folder):
    choices = [{}, {"num_beams": 2, "num_candidates": 2}, {"decode_strategy": "sampling", "top_k": 5, "max_chars": 6}]
    calls = [([row["content"], ""], choices[index % 3]) for index, row in enumerate(short_rows(9))]
    library = Summarizer.from_pretrained(stock_folder, max_dec_len=8)
    expected = [asdict(each) for texts, settings in calls for each in library.summarize(texts, **settings)]
    server = serve(lambda: Summarizer.from_pretrained(stock_folder, max_dec_len=8))
    with ThreadPoolExecutor(9) as pool:
        answers = list(pool.map(lambda call: server.post(*call[0], **call[1]).json(), calls))
    served = [summary for answer in answers for summary in answer["summaries"]]
    for got, wanted in zip(served, json.loads(json.dumps(expected)), strict=True):
        assert abs(got.pop("score") - wanted.pop("score")) < 1e-3
        assert got == wanted
    assert server.post().json() == {"summaries": []}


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


def test_openapi_has_every_decoding_setting_with_its_bounds(serve):
    client = serve().client
    operation = client.get("/openapi.json").json()["paths"]["/v1/summarize"]["post"]
    fields = operation["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert fields.keys() == {"texts", "explain", "max_seq_len", "long_source", *names(DecodingSettings)}
    assert fields["num_beams"]["minimum"] == 1
    assert "default" not in fields["num_beams"]
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404
