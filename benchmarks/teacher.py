"""How near `train --teacher` comes to what its concurrency allows, and what five kills cost it.

python -m benchmarks.teacher [--rows 2000]

The teacher is a stand-in on loopback that answers in 0.2 s and fails one request in ten, with no Retry-After.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.stand_in import MODEL, StandIn, standing_in, title_of
from unimo_sum.settings import BatchSizeSettings

SECONDS, FAILING, KILLS = 0.2, 0.1, 5
STUDENT = Path(__file__).parents[1] / "tests/formats/v2/run/model_80"  # tiny, as its training is not what is measured


def start(folder: Path, server: StandIn) -> subprocess.Popen:
    flags = {"train_file": folder.parent / "articles.jsonl", "save_dir": folder, "model_name_or_path": STUDENT}
    flags |= {"teacher": MODEL, "endpoint": server.url, "max_steps": 1, "do_eval": "false", "threads": 1}
    words = [str(word) for name, value in flags.items() for word in (f"--{name}", value)]
    with (folder.parent / "log.txt").open("ab") as log:
        return subprocess.Popen([sys.executable, "-m", "unimo_sum", "train", *words], stdout=log, stderr=log)


def finish(process: subprocess.Popen, folder: Path) -> None:
    if process.wait():
        sys.exit((folder.parent / "log.txt").read_text(encoding="utf-8"))


def kept(folder: Path) -> list[dict]:
    file = folder / "teacher.jsonl"
    return [json.loads(line) for line in file.read_bytes().split(b"\n")[:-1]] if file.exists() else []


def time_a_run(folder: Path, articles: list[str]) -> None:
    with standing_in(seconds=SECONDS, failing=FAILING) as server:
        finish(start(folder, server), folder)
    taken, at_once = server.times[-1] + SECONDS - server.times[0], BatchSizeSettings().batch_size
    allowed = len(articles) * SECONDS / at_once
    print(f"{len(kept(folder))} replies from {len(server.requests)} requests, at most {server.most_busy} at once")
    print(f"{taken:.1f} s from the first request to the last reply; {at_once} at once allow {allowed:.1f} s")
    print(f"{taken / allowed:.2f} times that, or {taken * at_once / SECONDS / len(server.requests):.2f} by requests")


def kill_a_run(folder: Path, articles: list[str]) -> None:
    asked_again = 0
    with standing_in(seconds=SECONDS, failing=FAILING) as server:
        for attempt in range(1, KILLS + 2):
            before, requests = {entry["content"] for entry in kept(folder)}, len(server.articles)
            process = start(folder, server)
            if attempt <= KILLS:
                while process.poll() is None and len(server.requests) < attempt * len(articles) / (KILLS + 1):
                    time.sleep(0.05)
                process.kill()
                process.wait()
            else:
                finish(process, folder)
            asked_again += sum(article in before for article in server.articles[requests:])
    found = Counter((entry["content"], entry["title"]) for entry in kept(folder))
    lost = sum(found[article, title_of(article)] == 0 for article in articles)
    twice = found.total() - len(found)
    print(f"Killed {KILLS} times: {lost} rows lost, {twice} kept twice, {asked_again} kept replies asked for again")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    articles = [f"新桥{number}号今日通车，市民出行更便捷。" for number in range(parser.parse_args().rows)]
    with tempfile.TemporaryDirectory() as scratch:
        lines = (json.dumps({"content": article}) + "\n" for article in articles)
        Path(scratch, "articles.jsonl").write_text("".join(lines))
        time_a_run(Path(scratch, "timed"), articles)
        kill_a_run(Path(scratch, "killed"), articles)
