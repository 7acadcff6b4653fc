"""Time `unimo-sum serve` against `unimo-sum predict` on the same rows, then overload it. All on loopback.

    python benchmarks/serving.py MODEL FILE [--rows 96] [--overload_seconds 40]
    python benchmarks/serving.py MODEL FILE --costliest 15

Loading the model and one warm-up batch are left out for both. Each caller sends one text, and the next once it has
the answer. The overload sends at a fixed rate, whatever comes back. Other flags go to both commands.

--costliest does this instead: for that many seconds behind each of the costliest kinds of request that the limits
allow, it times /health and a short request (the file's first row), and compares the latter with its time alone.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil

from unimo_sum import Summarizer, cli
from unimo_sum.data.reading import read_records
from unimo_sum.settings import API_KEY_VARIABLE, FileSettings

WARM_UP_ROWS, MEMORY_SAMPLES = 4, 10


class Answer(NamedTuple):
    status: int | str  # or the name of the error, if there was no answer
    text: str
    seconds: float


def time_predict(flags: list[str], texts: list[str]) -> tuple[float, list[str]]:
    load, starts = Summarizer.open, []

    def load_then_start_clock(*arguments: Any) -> Summarizer:
        summarizer = load(*arguments)
        summarizer.summarize(texts[:WARM_UP_ROWS])
        starts.append(time.perf_counter())
        return summarizer

    with tempfile.TemporaryDirectory() as folder, patch.object(Summarizer, "open", load_then_start_clock):
        rows, output = Path(folder, "rows.jsonl"), Path(folder, "out.jsonl")
        rows.write_text("".join(json.dumps({"content": text}) + "\n" for text in texts))
        if status := cli.main(["predict", *flags, f"--predict_file={rows}", f"--output_path={output}"]):
            sys.exit(status)
        seconds = time.perf_counter() - starts[0]
        return seconds, [json.loads(line)["prediction"] for line in output.read_bytes().splitlines()]


@contextmanager
def running_server(flags: list[str]) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "unimo_sum", "serve", *flags, "--host=127.0.0.1", "--port=0"]
    environment = {name: value for name, value in os.environ.items() if name != API_KEY_VARIABLE}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, encoding="utf-8") as server:
        assert server.stderr
        try:
            for line in server.stderr:
                if line.startswith("Serving on"):
                    threading.Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
                    yield int(line.rpartition(":")[2]), psutil.Process(server.pid)
                    return
                sys.stderr.write(line)
            sys.exit("The server did not start.")
        finally:
            server.terminate()
            server.wait()


def ask(port: int, *texts: str) -> Answer:
    start = time.perf_counter()
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
            connection.request("POST", "/v1/summarize", json.dumps({"texts": texts}))
            response = connection.getresponse()
            content = json.load(response)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return Answer(type(error).__name__, "", time.perf_counter() - start)
    text = content["summaries"][0]["text"] if response.status == 200 else ""
    return Answer(response.status, text, time.perf_counter() - start)


def get(port: int, path: str) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read()


def rounds_so_far(port: int) -> float:
    lines = get(port, "/metrics").splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(b"unimo_sum_batch_texts_count"))


def overload(port: int, server: psutil.Process, texts: list[str], rate: float, seconds: float, queue: int) -> None:
    count, pending = max(1, round(rate * seconds)), []
    memory: list[tuple[float, int]] = []
    start = time.perf_counter()
    with ThreadPoolExecutor(2 * queue + 32) as pool:  # enough that the queued requests never hold up the rest
        for index, text in enumerate(islice(cycle(texts), count)):
            time.sleep(max(0, start + index / rate - time.perf_counter()))
            if index >= len(memory) * count / MEMORY_SAMPLES:
                memory.append((time.perf_counter() - start, server.memory_info().rss))
            pending.append(pool.submit(lambda text: (time.perf_counter() - start, ask(port, text)), text))
    memory.append((time.perf_counter() - start, server.memory_info().rss))
    sent, answers = zip(*(each.result() for each in pending), strict=True)
    print(f"\noverload: {count} requests in {max(sent):.1f} s (asked for {rate:.1f} a second), queue of {queue}")
    for status, number in Counter(answer.status for answer in answers).most_common():
        slowest = max(answer.seconds for answer in answers if answer.status == status)
        print(f"  {status}: {number}, the slowest in {slowest:.2f} s")
    print("  all answered or 503:", "yes" if all(answer.status in (200, 503) for answer in answers) else "NO")
    print("  server's resident memory:", ", ".join(f"{when:.0f} s {size / 2**20:.0f} MiB" for when, size in memory))


def costliest_requests(limits: dict[str, int], article: str) -> dict[str, bytes]:
    """Bodies by their kind, each with as much text and as long a search as the limits allow."""

    def body(unit: str, count: int, beams: int, **settings: Any) -> bytes:
        steps = min(limits["limit_dec_len"], limits["limit_beam_tokens"] // beams)
        banned = [chr(0x3400 + index) for index in range(limits["limit_banned_chars"])]
        settings |= {"num_beams": beams, "num_candidates": beams, "min_dec_len": steps, "max_dec_len": steps}
        settings |= {"banned_words": banned, "explain": True, "long_source": "select"}
        room = (limits["limit_body_bytes"] - len(json.dumps(settings))) // count - 8
        text = (unit * (room // len(unit) + 1)).encode()[:room].decode(errors="ignore")[: limits["limit_text_chars"]]
        return json.dumps({"texts": [text] * count, **settings}, ensure_ascii=False).encode()

    texts, beams = limits["limit_texts"], limits["limit_beams"]
    longest_texts = min(texts, max(1, limits["limit_body_bytes"] // limits["limit_text_chars"]))
    article = " ".join(article.replace('"', "").replace("\\", "").split())  # which JSON would escape
    return {
        "most beams": body(article, texts, beams),
        "most steps": body(article, texts, max(1, limits["limit_beam_tokens"] // limits["limit_dec_len"])),
        "sampling": body(article, texts, beams, decode_strategy="sampling", temperature=100, max_chars=8),
        "digits": body(article[:100] + "7" * limits["limit_text_chars"], longest_texts, beams),
        "markup": body("<b>7</b> *a* [b](c) ", longest_texts, beams),
    }


@contextmanager
def in_hand(port: int, body: bytes) -> Iterator[list[int]]:
    """Keep the server at work on this request, and hang up at the end. Gives the statuses of those that it answered."""
    connection, statuses = http.client.HTTPConnection("127.0.0.1", port), []
    connection.connect()

    def repeat() -> None:
        with suppress(OSError, http.client.HTTPException):
            while set(statuses) <= {200}:
                connection.request("POST", "/v1/summarize", body)
                response = connection.getresponse()
                response.read()
                statuses.append(response.status)

    with closing(connection), ThreadPoolExecutor(1) as pool:
        pool.submit(repeat)
        try:
            yield statuses
        finally:
            connection.sock.shutdown(socket.SHUT_RDWR)


def slowest_health(port: int, until: float) -> float:
    slowest = 0.0
    while (start := time.perf_counter()) < until:
        get(port, "/health")
        slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.1)
    return slowest


def behind_the_costliest(port: int, texts: list[str], seconds: float) -> None:
    alone = statistics.median(ask(port, texts[0]).seconds for _ in range(5))
    print(f"a short request alone: {alone:.2f} s. Target behind another: {max(3 * alone, 5):.1f} s, and /health in 1 s")
    for kind, body in costliest_requests(json.loads(get(port, "/v1/settings"))["limits"], "".join(texts)).items():
        end, answers = time.perf_counter() + seconds, []
        with in_hand(port, body) as statuses, ThreadPoolExecutor(1) as pool:
            health = pool.submit(slowest_health, port, end)
            for pause in cycle([0.3, 1.5, 0]):  # so that some come while the long request has its turn
                time.sleep(pause)
                if answers and time.perf_counter() > end:
                    break
                answers.append(ask(port, texts[0]))
        if failures := {*statuses, *(answer.status for answer in answers)} - {200}:
            sys.exit(f"{kind}: a request got {failures}.")
        times = [answer.seconds for answer in answers]
        met = max(times) <= max(3 * alone, 5) and health.result() <= 1
        print(
            f"behind {kind:10}  {len(times)} short requests: median {statistics.median(times):.2f} s, "
            f"slowest {max(times):.2f} s ({max(times) / alone:.1f} times alone); "
            f"slowest /health {health.result():.2f} s; {'met' if met else 'NOT MET'}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--rows", type=int, default=96)
    parser.add_argument("--callers", type=int, default=16)
    parser.add_argument("--overload", type=float, default=10, help="times the rate that the callers got")
    parser.add_argument("--overload_seconds", type=float, default=40, help="0 leaves the overload out")
    parser.add_argument("--queue", type=int, default=48, help="the server's --limit_queue; a longer one drains longer")
    parser.add_argument("--costliest", type=float, metavar="SECONDS", help="time short requests behind costly ones")
    args, others = parser.parse_known_args()
    flags = [f"--model_name_or_path={args.model}", *others]
    texts = [record.source for record in islice(cycle(read_records(args.file, FileSettings())), args.rows)]
    if args.costliest:
        with running_server(flags) as (port, _):
            return behind_the_costliest(port, texts, args.costliest)

    # In a process of its own, so that its model is gone before the server's loads.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        seconds, predicted = process.submit(time_predict, flags, texts).result()
    predict_rate = len(texts) / seconds
    print(f"{len(texts)} rows\npredict              {predict_rate:.2f} documents/s", flush=True)

    with running_server([*flags, f"--limit_queue={args.queue}"]) as (port, server):
        ask(port, *texts[:WARM_UP_ROWS])
        warm_up_rounds, start = rounds_so_far(port), time.perf_counter()
        with ThreadPoolExecutor(args.callers) as callers:
            answers = list(callers.map(lambda text: ask(port, text), texts))
        rate = sum(answer.status == 200 for answer in answers) / (time.perf_counter() - start)
        same = sum(answer[:2] == (200, text) for answer, text in zip(answers, predicted, strict=True))
        print(f"serve, {args.callers:3} callers   {rate:.2f} documents/s, {rate / predict_rate:.0%} of predict")
        print(f"rounds of decoding   {rounds_so_far(port) - warm_up_rounds:.0f}")
        print(f"same summaries       {same} of {len(texts)}", flush=True)
        if args.overload_seconds and rate:
            overload(port, server, texts, args.overload * rate, args.overload_seconds, args.queue)


if __name__ == "__main__":
    main()
