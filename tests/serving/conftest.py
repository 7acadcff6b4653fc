import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from unimo_sum.serving.app import create_app
from unimo_sum.serving.batcher import Batcher
from unimo_sum.serving.server import http_server, listen
from unimo_sum.serving.settings import Limits
from unimo_sum.summarizer import Plan, Summary


class Echo:
    """In a summarizer's place: it records each round, waits while its gate is shut, and fails on "poison"."""

    def __init__(self):
        self.rounds, self.gate, self.summary = [], threading.Event(), None
        self.gate.set()

    def plan(self, **settings):
        return Plan.of({"max_seq_len": 256} | settings, 512)

    def run(self, texts, plan):
        self.rounds.append(list(texts))
        assert self.gate.wait(30)
        if "poison" in texts:
            raise KeyError(texts)
        return [self.summary or Summary(f"{text}/{plan.decoding.num_beams}") for text in texts]


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    return wait


@pytest.fixture
def serve(echo):
    """Start a server on loopback in this process, with `echo` unless `load` is given."""
    with ExitStack() as stack:

        def start(load=lambda: echo, api_key=None, **changes):
            limits = Limits(**changes)
            batcher, listener = Batcher(load, limits.limit_queue), listen("127.0.0.1", 0)
            server, port = http_server(create_app(batcher, limits, api_key)), listener.getsockname()[1]
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            for step in (batcher.close, thread.join, lambda: setattr(server, "should_exit", True), echo.gate.set):
                stack.callback(step)
            url = f"http://127.0.0.1:{port}"
            client = stack.enter_context(httpx.Client(base_url=url, timeout=30, trust_env=False, verify=False))

            def post(*texts, **settings):
                return client.post("/v1/summarize", json={"texts": texts, **settings})

            return SimpleNamespace(url=url, port=port, client=client, post=post, batcher=batcher)

        yield start
