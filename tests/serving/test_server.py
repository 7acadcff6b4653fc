import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from unimo_sum.errors import UserError
from unimo_sum.serving import server as server_module
from unimo_sum.serving.limits import limits_for
from unimo_sum.settings import API_KEY_VARIABLE


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_sigterm_finishes_the_request_in_hand_and_nothing_of_it_is_logged(export, until):
    command = [sys.executable, "-m", "unimo_sum", "serve", "--model_name_or_path", export, "--port", "0"]
    environment = os.environ | {API_KEY_VARIABLE: "sesame", "PYTHONPATH": str(Path(__file__).parents[2])}
    server = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        url = next(line for line in server.stdout if line.startswith("Serving on http://127.0.0.1:")).split()[-1]
        port, body = httpx.URL(url).port, json.dumps({"texts": ["机密文件"] * 3}).encode()
        assert httpx.post(f"{url}/v1/summarize?text=secret", content=body, trust_env=False).status_code == 401
        with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
            connection.sendall(
                b"POST /v1/summarize HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer sesame\r\n"
                b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
            )
            assert connection.recv(100).startswith(b"HTTP/1.1 100")  # the request is now in hand
            server.send_signal(signal.SIGTERM)
            until(lambda: refuses_connections(port))
            connection.sendall(body)
            answer = b"".join(iter(lambda: connection.recv(4096), b""))
        assert len(json.loads(answer.partition(b"\r\n\r\n")[2])["summaries"]) == 3
        assert (server.communicate(timeout=30)[0], server.returncode) == ("", 0)
    finally:
        server.kill()


@pytest.fixture
def started(cli, export, monkeypatch):
    """Run `serve` up to where it would accept connections. `get` hands a request to its app, with no connection."""
    apps = []
    monkeypatch.setattr(server_module, "http_server", lambda app, _: apps.append(app) or SimpleNamespace(run=len))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)

    def get(path, key=""):
        request = httpx.Request("GET", f"http://news.example{path}", headers={"Authorization": f"Bearer {key}"})
        return asyncio.run(httpx.ASGITransport(apps[-1]).handle_async_request(request)).status_code

    def start(*flags):
        done = cli("serve", "--model_name_or_path", export, "--port", 0, *flags)
        assert done.status == 0
        return SimpleNamespace(get=get, err=done.err)

    return start


@pytest.mark.parametrize(
    ("flags", "status"), [([], 403), (["--allowed_hosts", "news.example"], 200), (["--api_key", "sesame"], 200)]
)
def test_a_proxys_name_needs_a_key_or_the_flag(started, flags, status):
    server = started(*flags)
    assert (server.get("/health"), "API key" in server.err) == (status, False)


def test_a_server_that_other_machines_can_reach_makes_a_new_key_and_shows_it_once(started):
    keys = []
    for flags in ([], ["--allowed_hosts", "news.example"]):
        server = started("--host", "0.0.0.0", *flags)
        (key,) = re.findall("[0-9a-f]{32}", server.err)
        assert [server.get("/v1/settings", each) for each in ("", *keys, key)] == [401] * (1 + len(keys)) + [200]
        assert server.get("/health") == 200
        keys.append(key)
    assert "sesame" not in started("--host", "0.0.0.0", "--api_key", "sesame").err


def test_a_port_in_use_is_a_one_line_error(cli, export):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("serve", "--model_name_or_path", export, "--port", port)
    assert result.status == 2
    assert result.err == f"error: Port {port} is in use. Stop what listens there, or give another --port.\n"


@pytest.mark.parametrize("key", ["", "two words", "芝麻"])
def test_an_unusable_key_is_refused(cli, key):
    result = cli("serve", "--model_name_or_path", "./missing", "--api_key", key)
    assert (result.status, "The API key" in result.err) == (2, True)


def test_limits_admit_the_servers_own_settings_unless_given(echo):
    plan = echo.plan(max_dec_len=200)
    limits = limits_for(plan, {})
    assert (limits.limit_beams, limits.limit_dec_len, limits.limit_beam_tokens) == (16, 200, 1200)
    with pytest.raises(UserError, match="--limit_dec_len"):
        limits_for(plan, {"limit_dec_len": "100"})
