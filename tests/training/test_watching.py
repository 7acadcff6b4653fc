"""Callbacks, metrics.jsonl and the dev loss."""

from pathlib import Path

import numpy as np
import pytest

import unimo_sum
from tests.stock import load_stock
from tests.tiny import paddle, rows_of, short_rows, write_rows
from tests.training.runs import logged, saved, tensors_of
from unimo_sum.training.closing import overfitting

ROWS = short_rows(19)


@pytest.fixture
def run(base_folder):
    quick = {"model_name_or_path": base_folder, "max_steps": 4, "batch_size": 4, "num_beams": 1, "learning_rate": 1e-2}
    return lambda **more: unimo_sum.train(
        ROWS[:12], ROWS[12:], **quick | {"logging_steps": 1, "save_dir": "run"} | more
    )


def test_a_callback_gets_every_line_of_the_metrics(run):
    events = []
    run(callbacks=[dict.clear, events.append, len], save_steps=3)  # neither spoiling one nor a count stops the run
    assert events == rows_of("run/metrics.jsonl")
    assert [event["step"] for event in events] == [1, 2, 3, 3, 4, 4]
    assert {" ".join(event) for event in events} == {
        "step epoch time loss learning_rate seconds_per_step",
        "step epoch time dev_loss rouge_1 rouge_2 rouge_l",
    }


def test_a_run_that_a_callback_stops_is_scored_can_be_repeated_and_goes_on(run):
    stopped = run(callbacks=[lambda event: event["step"] == 2])
    assert (saved("run"), stopped.best_model, len(stopped.report.rows)) == (
        ["2", "best"],
        str(Path("run/model_best")),
        7,
    )
    unimo_sum.train(ROWS[:12], ROWS[12:], "run/model_best/run.yaml", save_dir="again")
    assert (saved("again"), tensors_of("again/model_2")) == (["2", "best"], tensors_of("run/model_2"))

    def prune(event):
        raise LookupError("pruned")

    with pytest.raises(LookupError, match="pruned"):
        run(callbacks=[prune], resume=True)
    assert saved("run") == ["2", "3", "best"]
    run(resume=True)
    run(save_dir="whole")
    assert tensors_of("run/model_4") == tensors_of("whole/model_4")


def test_one_function_is_not_a_list_of_callbacks(run):
    with pytest.raises(TypeError, match="list of functions"):
        run(callbacks=print)


@pytest.mark.parametrize("batches", [{"batch_size": 3}, {"packing": True, "max_tokens": 90, "label_smoothing": 0.4}])
def test_the_dev_loss_is_that_of_a_naive_loop_over_the_stock_model(run, batches):
    model, tokenizer = load_stock(run(max_steps=2, **batches).best_model)
    losses = []
    for row in ROWS[12:]:
        features = tokenizer.gen_encode(row["content"], target=row["title"], max_target_len=30)
        inputs = {name: paddle.to_tensor(np.array(value)[None]) for name, value in features.items()}
        inputs["attention_mask"] = inputs["attention_mask"].unsqueeze(1).astype("float32")
        ids, title_start = inputs["input_ids"][0].tolist(), inputs["token_type_ids"][0].tolist().index(1)
        log_probs = paddle.nn.functional.log_softmax(model(**inputs)[0]).numpy()
        losses += [-log_probs[place, ids[place + 1]] for place in range(title_start, len(ids) - 1)]
    assert logged("run", "dev_loss") == pytest.approx({2: sum(losses) / len(losses)}, abs=1e-4)


def test_a_run_that_overfits_says_so(train):
    write_rows(Path("train.jsonl"), ROWS[:3])
    assert "The run overfits" in train("--eval_file dev.jsonl --max_steps 10 --learning_rate 3e-2").err
    assert list(overfitting([(1, 3.0), (2, 2.0), (3, 2.01)])) == []
