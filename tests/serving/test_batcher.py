import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from unimo_sum.errors import UserError
from unimo_sum.serving import batcher as batcher_module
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


def test_a_long_request_takes_turns_with_the_others(busy, echo):
    plan = echo.plan(batch_size=2)
    long = busy.submit(list("0123456789"), plan)
    busy.submit(["other plan"], echo.plan())
    busy.submit(["short"], plan)
    echo.gate.set()
    assert texts_of(long) == [f"{digit}/6" for digit in range(10)]
    assert echo.rounds[1:] == [["0", "1", "2", "short"], ["other plan"], list("3456"), list("789")]


def test_a_failure_in_a_shared_round_fails_only_its_cause(busy, echo):
    before, bad, after = (busy.submit(texts, echo.plan()) for texts in (["a"], ["b", "poison"], ["c"]))
    echo.gate.set()
    assert (texts_of(before), texts_of(after)) == (["a/6"], ["c/6"])
    assert isinstance(bad.exception(30), KeyError)
    assert echo.rounds[1] == ["a", "b", "poison", "c"]


def test_steady_callers_end_up_in_one_round(echo, until, monkeypatch):
    monkeypatch.setattr(batcher_module, "LINGER_SECONDS", (30, 30))  # so that only their return ends the wait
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


def test_the_model_loads_and_runs_on_one_thread_of_its_own(echo):
    threads = []
    echo.run = lambda texts, plan: threads.append(threading.get_ident()) or texts
    batcher = Batcher(lambda: threads.append(threading.get_ident()) or echo, 1)
    batcher.submit(["a"], echo.plan())
    batcher.close()
    assert threads[0] == threads[1] != threading.get_ident()


def test_an_error_in_loading_reaches_the_caller():
    def load():
        raise UserError("No weights.")

    with pytest.raises(UserError, match="No weights"):
        Batcher(load, 1)
