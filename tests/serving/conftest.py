import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from unimo_sum.serving.app import create_app
from unimo_sum.serving.batcher import Batcher
from unimo_sum.serving.server import http_server, listen
from unimo_sum.settings import Limits
from unimo_sum.summarizer import Plan, Summary


class Echo:
    """In a summarizer's place. It records each round, and fails on "poison".

    It waits while its gate is shut, and takes step after step on "endless" until the test sets `enough`.
    """

    def __init__(self):
        self.rounds, self.gate, self.enough = [], threading.Event(), threading.Event()
        self.summary, self.steps = None, 0
        self.gate.set()

    def fork(self):
        return self

    def plan(self, **settings):
        plan = Plan.of({"max_seq_len": 256} | settings)
        return replace(plan, beams=plan.decoding.total_width, most_read=plan.lengths.max_seq_len)

    def part_read(self, text, plan):
        return text

    def run(self, articles, plan, on_step):
        texts = [article.text for article in articles]
        self.rounds.append(texts)
        if "endless" in texts:
            while not self.enough.wait(0.001):
                on_step()
                self.steps += 1
        else:
            assert self.gate.wait(30)
        if "poison" in texts:
            raise KeyError(texts)
        return [self.summary or Summary(f"{text}/{plan.decoding.num_beams}") for text in texts]

    def release(self):
        self.gate.set()
        self.enough.set()


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture(scope="session")
def export():
    """A tiny real model, which reads 29 tokens."""
    return Path(__file__).parents[1] / "formats/v1/export"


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

        def start(load=lambda: echo, api_key=None, hosts=(), port=0, grace_seconds=30, **changes):
            limits = Limits(**changes)
            batcher, listener = Batcher(load, limits.limit_queue), listen("127.0.0.1", port)
            server = http_server(create_app(batcher, limits, api_key, hosts), grace_seconds)
            port = listener.getsockname()[1]
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()

            def stop():
                server.should_exit = True
                thread.join(30)
                assert not thread.is_alive()
                batcher.close()

            stack.callback(stop)
            stack.callback(echo.release)
            url = f"http://127.0.0.1:{port}"
            client = stack.enter_context(httpx.Client(base_url=url, timeout=30, trust_env=False, verify=False))

            def post(*texts, **settings):
                return client.post("/v1/summarize", json={"texts": texts, **settings})

            return SimpleNamespace(url=url, port=port, client=client, post=post, batcher=batcher, stop=stop)

        yield start
