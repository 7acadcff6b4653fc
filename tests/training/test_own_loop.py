"""`Model`, and the loop of docs/own-loop.md as it is written there."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import unimo_sum
from tests.tiny import ROOT, SAVED, copy_adapter, paddle, short_rows
from tests.training.steps import assert_close
from unimo_sum import Model, Summarizer, UserError
from unimo_sum.utils import create_data_loader

LOOP = re.search(r"```python\n(.*?)```", (ROOT / "docs/own-loop.md").read_text(encoding="utf-8"), re.DOTALL)[1]
ROWS = short_rows(4)
MODELS = ["stock_folder", "copying_folder", "slot_folder", "qwen3 adapter", "llama", "t5 adapter"]


@pytest.fixture
def start(request):
    name = request.param
    if name.endswith("_folder"):
        return request.getfixturevalue(name)
    return copy_adapter(name.split()[0], Path("adapter")) if "adapter" in name else SAVED / name


def weights_of(folder):
    return load_file(next(Path(folder).glob("*model.safetensors")))


def summaries_of(folder):
    summaries = Summarizer.from_pretrained(folder, max_dec_len=8).summarize([row["content"] for row in ROWS])
    return [(summary.text, pytest.approx(summary.score, abs=1e-5)) for summary in summaries]


def first_batch(model):
    return next(iter(create_data_loader(ROWS, model.format, model.args, "train")[1]))


@pytest.mark.parametrize("start", MODELS, indirect=True)
def test_the_loop_of_the_docs_gives_the_trainers_weights(start):
    """The rows make one batch, and nothing drops out, since the two would draw differently."""
    exec(LOOP.replace('"checkpoints/model_best"', "start, dropout=0"), {"rows": ROWS, "start": start})
    settings = {"learning_rate": 5e-5, "label_smoothing": 0.1, "dropout": 0, "fit_lengths": False, "do_eval": False}
    run = unimo_sum.train(ROWS, model_name_or_path=start, threads=1, **settings)
    Model.from_pretrained(start).save_pretrained("before")
    before, ours, trainers = map(weights_of, ["before", "my_model", run.best_model])
    assert max(np.abs(ours[name] - before[name]).max() for name in ours) > 9e-5
    assert_close(*({name: x - before[name] for name, x in after.items()} for after in (ours, trainers)), 5e-6)


@pytest.mark.parametrize("start", MODELS, indirect=True)
def test_loading_and_saving_changes_no_summary(start):
    Model.from_pretrained(start).save_pretrained("again")
    assert summaries_of("again") == summaries_of(start)


@pytest.mark.parametrize("start", MODELS[1:4], indirect=True)
def test_a_loss_on_the_logits_is_the_trainers_and_reaches_every_part(start):
    model = Model.from_pretrained(start)
    prediction = model(batch := first_batch(model))
    loss = paddle.nn.functional.cross_entropy(prediction.logits, batch["labels"], reduction="sum")
    assert loss.item() == pytest.approx(prediction.summed_loss().item(), rel=1e-4)
    loss.backward()
    assert all(each.grad is not None for each in model.parameters() if not each.stop_gradient)


def test_saving_replaces_only_what_it_may(copying_folder):
    model = Model.from_pretrained(shutil.copytree(copying_folder, "start"))
    for _ in range(2):
        model.save_pretrained("mine")
    with pytest.raises(UserError, match="overwrite=True"):
        model.save_pretrained("start")
    model.save_pretrained("start", overwrite=True)
    with pytest.raises(UserError, match="is no checkpoint"):
        model.save_pretrained(".", overwrite=True)

    Model.from_pretrained(SAVED / "qwen2", lora_rank=0).save_pretrained("whole")
    with pytest.raises(UserError, match="an adapter's base"):
        Model.from_pretrained("whole").save_pretrained("whole", overwrite=True)
    Model.from_pretrained("whole", lora_rank=0).save_pretrained("whole", overwrite=True)
    assert summaries_of("whole") == summaries_of(SAVED / "qwen2")


def test_settings_are_checked_by_name(stock_folder):
    with pytest.raises(TypeError, match="no setting learning_rate"):
        Model.from_pretrained(stock_folder, learning_rate=1)
    with pytest.raises(UserError, match="--lora_rank"):
        Model.from_pretrained(stock_folder, lora_rank=4)
