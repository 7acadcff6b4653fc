"""Each system runs in a process of its own, one after another, so that each has the cores and its own peak memory."""

import json
import resource
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

BEAMS, TOKENS = 4, 20
RECIPE = {"splice_penalty": 3.0, "whole_words": True, "no_repeat_ngram_size": 3, "close_brackets": True}


def read_rows(path, count):
    with Path(path).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in islice(lines, count)]


def measure(script, system, python=None, **arguments):
    """Call `system(**arguments)` of `script` in a new process. It gives a dict, to which its peak memory is added."""
    command = [python or sys.executable, "-W", "ignore", script, "--worker", system.__name__, json.dumps(arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def serve_or(main, systems):
    if sys.argv[1:2] != ["--worker"]:
        return main()
    result = systems[sys.argv[2]](**json.loads(sys.argv[3]))
    print(json.dumps(result | {"mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}))


def timed(work):
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def start():
    """The product's threads, MKL path and allocator, which stock gets too."""
    from unimo_sum.runtime.startup import start_paddle, thread_count
    from unimo_sum.settings import RuntimeSettings

    threads = thread_count(RuntimeSettings())
    start_paddle(RuntimeSettings("cpu"))
    return threads


def gemm_rate():
    """The best that Paddle's product reaches on a large dense layer."""
    threads = start()
    import paddle

    x, weight = paddle.randn([2048, 768]), paddle.randn([768, 3072])
    seconds = min(timed(lambda: paddle.matmul(x, weight))[1] for _ in range(30))
    return {"flops": 2 * 2048 * 768 * 3072 / seconds, "threads": threads}


def dense_weights(config):
    size = config["hidden_size"]
    return config["num_hidden_layers"] * (4 * size * size + 2 * size * config["intermediate_size"])


def stock_copy(name, folder):
    """The model as a UNIMO folder with no copy head, so that every system computes the same."""
    start()
    from dataclasses import asdict, replace

    from unimo_sum.model.families.unimo.loading import load_network, save_network
    from unimo_sum.model.folder import ModelFolder
    from unimo_sum.text.tokenizer import Tokenizer

    model = ModelFolder.open(name)
    config = replace(model.config, objective="next_token", copy_head=False, copy_mode="mixture")
    config = replace(config, hidden_dropout_prob=0.1, attention_probs_dropout_prob=0.1)
    save_network(Path(folder), load_network(replace(model, config=config)), Tokenizer.from_pretrained(model.path))
    return asdict(config)
