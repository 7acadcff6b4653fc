import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from unimo_sum.errors import UserError
from unimo_sum.serving import batcher as batcher_module
from unimo_sum.serving import worker
from unimo_sum.serving.batcher import Batcher


@pytest.fixture
def busy(echo, until):
    """A batcher that is stuck in its first round until the gate opens."""
    echo.gate.clear()
    batcher = Batcher(lambda: echo, 100)
    batcher.submit(["first"], echo.plan())
    until(lambda: echo.rounds)
    yield batcher
    echo.gate.set()
    batcher.close()


def texts_of(answer):
    return [summary.text for summary in answer.result(30)]


def test_equal_plans_share_a_round_and_others_keep_their_own(busy, echo):
    answers = [busy.submit([text], echo.plan(num_beams=beams)) for text, beams in zip("abc", (2, 3, 2), strict=True)]
    echo.gate.set()
    assert list(map(texts_of, answers)) == [["a/2"], ["b/3"], ["c/2"]]
    assert echo.rounds[1:] == [["a", "c"], ["b"]]


def test_a_request_of_many_texts_takes_turns_with_the_others(busy, echo):
    plan = echo.plan(batch_size=2, max_dec_len=10)
    long = busy.submit(list("0123456789"), plan)
    busy.submit(["other plan"], echo.plan())
    busy.submit(["short"], plan)
    echo.gate.set()
    assert texts_of(long) == [f"{digit}/6" for digit in range(10)]
    assert echo.rounds[1:] == [["0", "short", "1", "2"], ["other plan"], list("3456"), list("789")]


@pytest.fixture
def batcher(echo):
    batcher = Batcher(lambda: echo, 100)
    yield batcher
    echo.release()
    batcher.close()


@pytest.mark.parametrize(
    ("texts", "settings"),
    [
        (["endless"] * 16, {}),
        (["endless"], {"num_beams": 1, "max_dec_len": 128}),
        (["endless", "字" * 50_000], {}),
        (["endless"], {"decode_strategy": "sampling", "num_return_sequences": 4, "max_chars": 5}),
    ],
)
def test_a_short_request_is_answered_in_the_middle_of_a_long_one(batcher, echo, until, texts, settings):
    long = batcher.submit(texts, echo.plan(**settings))
    until(lambda: echo.steps)
    assert texts_of(batcher.submit(["short"], echo.plan())) == ["short/6"]
    assert not long.done()
    echo.enough.set()
    assert len(texts_of(long)) == len(texts)


def test_a_long_request_stands_still_for_a_short_one(batcher, echo, until, monkeypatch):
    monkeypatch.setattr(batcher_module, "PAUSE_SECONDS", 30)
    idle, pauses = batcher._short.idle, []
    wait = idle.wait

    def pause(seconds):
        steps = echo.steps
        echo.gate.set()  # so the short request can end only once the long one has begun to wait for it
        pauses.append((steps, wait(seconds), short.done()))

    monkeypatch.setattr(idle, "wait", pause)
    echo.gate.clear()
    short = batcher.submit(["short"], echo.plan())
    batcher.submit(["endless"] * 16, echo.plan())
    until(lambda: echo.steps)
    assert pauses[0] == (0, True, True)


def test_short_requests_cannot_starve_a_long_one(batcher, echo, until, monkeypatch):
    monkeypatch.setattr(batcher_module, "PAUSE_SECONDS", 0.02)
    echo.gate.clear()
    short = batcher.submit(["short"], echo.plan())
    batcher.submit(["endless"] * 16, echo.plan())
    until(lambda: echo.steps > 10)
    assert not short.done()


def test_costly_texts_make_smaller_rounds(batcher, echo):
    texts_of(batcher.submit(["字" * 20] * 40, echo.plan()))
    texts_of(batcher.submit(["字" * 256] * 20, echo.plan(num_beams=16, max_dec_len=32)))
    assert list(map(len, echo.rounds)) == [32, 8, 8, 8, 4]


def test_a_round_stops_once_its_callers_have_left(batcher, echo, until):
    answer = batcher.submit(["endless"], echo.plan())
    until(lambda: echo.steps)
    answer.cancel()
    assert texts_of(batcher.submit(["next"], echo.plan())) == ["next/6"]


def test_a_failure_in_a_shared_round_fails_only_its_cause(busy, echo):
    before, bad, after = (busy.submit(texts, echo.plan()) for texts in (["a"], ["b", "poison"], ["c"]))
    echo.gate.set()
    assert (texts_of(before), texts_of(after)) == (["a/6"], ["c/6"])
    assert isinstance(bad.exception(30), KeyError)
    assert echo.rounds[1] == ["a", "b", "c", "poison"]


def test_steady_callers_end_up_in_one_round(echo, until, monkeypatch):
    monkeypatch.setattr(worker, "LINGER_SECONDS", (30, 30))  # so that only their return ends the wait
    echo.gate.clear()
    batcher = Batcher(lambda: echo, 100)

    def call(times):
        for _ in range(times):
            batcher.submit(["text"], echo.plan()).result(20)

    with ThreadPoolExecutor(16) as pool:
        callers = [pool.submit(call, 4)]
        until(lambda: echo.rounds)
        callers += [pool.submit(call, 3) for _ in range(15)]
        until(lambda: batcher.held() == 16)
        echo.gate.set()
        for caller in callers:
            caller.result()
    batcher.close()
    assert list(map(len, echo.rounds)) == [1, 16, 16, 16]


def test_the_model_runs_only_on_threads_that_were_readied_for_it(echo):
    readied, ran, run = [], [], echo.run
    echo.run = lambda *arguments, on_step: ran.append(threading.get_ident()) or run(*arguments, on_step)

    def ready():
        readied.append(threading.get_ident())
        return echo

    echo.fork = ready
    batcher = Batcher(ready, 100)
    for texts in (["short"], ["long"] * 16):
        batcher.submit(texts, echo.plan()).result(30)
    batcher.close()
    assert ran == readied
    assert len({*ran, threading.get_ident()}) == 3


def test_an_error_in_loading_reaches_the_caller():
    def load():
        raise UserError("No weights.")

    with pytest.raises(UserError, match="No weights"):
        Batcher(load, 1)
