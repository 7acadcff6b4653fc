"""An OpenAI-style endpoint on loopback. An article that holds one of the words below is answered in that way."""

import json
import random
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "big-model"
REPLIES = {  # the message, and why it ended
    "REFUSE": ({"content": "抱歉，我无法为这篇文章拟标题。"}, "stop"),
    "DECLINE": ({"content": None, "refusal": "No."}, "stop"),
    "EMPTY": ({"content": ""}, "stop"),
    "THINK": ({"content": "<think>先想一想"}, "length"),
    "CUT": ({"content": "新桥今日通"}, "length"),
    "FILTER": ({"content": "新桥"}, "content_filter"),
    "INVENT": ({"content": "新桥耗资987亿元"}, "stop"),
}
ERRORS = {"BLOCK": (400, "The input may hold inappropriate content."), "CRASH": (500, "Internal error.")}


def title_of(article):
    return article.split("，")[0][:12]


class StandIn(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, key=None, seconds=0.0, failing=0.0, context=10_000):
        super().__init__(("127.0.0.1", 0), Handler)
        self.key, self.seconds, self.failing, self.context = key, seconds, failing, context
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.random, self.lock = random.Random(0), threading.Lock()
        self.requests, self.headers, self.times = [], [], []
        self.next_answers = []  # (status, body, headers), given first
        self.busy = self.most_busy = 0

    @property
    def articles(self):
        """Those asked about, once for each request."""
        questions = (request["messages"][-1]["content"] for request in self.requests)
        return [question.partition("\n\n")[2] for question in questions if "\n\n" in question]

    def handle_error(self, *_):
        """A client that was killed is no error."""

    def answer(self, request):
        article = request["messages"][-1]["content"].partition("\n\n")[2]
        if request["model"] != MODEL:
            return error(404, f"The model {request['model']} does not exist.")
        if len(article) > self.context:
            return error(400, "The request exceeds the available context size.")
        if self.random.random() < self.failing:
            return error(self.random.choice([429, 500, 503]), "Try again.")
        for word, (status, message) in ERRORS.items():
            if word in article:
                return error(status, message, {"Retry-After": "0.001"})
        usual = {"content": f"<think>\n要短。\n</think>\n\n**标题：“{title_of(article)}”**"}, "stop"
        message, ending = next((reply for word, reply in REPLIES.items() if word in article), usual)
        choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": ending}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}, {}


def error(status, message, headers=None, **more):
    return status, {"error": {"message": message} | more}, headers or {}


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send(*self.objection("/v1/models") or (200, {"data": [{"id": MODEL}]}, {}))

    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.times.append(time.monotonic())
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
            answer = self.objection("/v1/chat/completions")
            answer = answer or (server.next_answers.pop(0) if server.next_answers else server.answer(request))
        time.sleep(server.seconds)
        with server.lock:
            server.busy -= 1
        self.send(*answer)

    def objection(self, path):
        self.server.headers.append(dict(self.headers))
        if self.path != path:
            return error(404, "Not found.")
        if self.server.key and self.headers["Authorization"] != f"Bearer {self.server.key}":
            return error(401, f"Incorrect key: {self.headers['Authorization']}")
        return None

    def send(self, status, body, headers):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(content)} | headers).items():
            self.send_header(name, str(value))
        with suppress(OSError):
            self.end_headers()
            self.wfile.write(content)


@contextmanager
def standing_in(**behaviour):
    with StandIn(**behaviour) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
