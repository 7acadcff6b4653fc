"""`--config lora`, on tiny random models of the families that it is for."""

import shutil
import subprocess
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from tests.tiny import ROOT, SAVED, write_rows
from tests.training.runs import launcher, logged, saved, words

PLACES = ["Oak", "Elm", "Ash", "Yew", "Fir", "Bay"]
THINGS = ["bridge", "market", "school", "harbour", "library"]
ROWS = [
    {"content": f"{place}{number} {thing}: " + f"{place} {number} " * (2 + number % 3), "title": f"{thing} opens"}
    for number, (place, thing) in enumerate(((place, thing) for place in PLACES for thing in THINGS), 100)
]
LORA = "--config lora --train_file train.jsonl --eval_file dev.jsonl --device cpu --instruction Title:"


@pytest.fixture(autouse=True)
def files():
    write_rows(Path("train.jsonl"), ROWS[:13])
    write_rows(Path("dev.jsonl"), [row | {"content": row["content"][::-1]} for row in ROWS[25:]])


def adapter(checkpoint):
    return {name: array.tobytes() for name, array in load_file(f"{checkpoint}/adapter_model.safetensors").items()}


@pytest.mark.parametrize("family", ["qwen3", "t5"])
def test_the_recipe_needs_only_a_file_and_a_model(cli, family):
    result = cli(*words("train --config lora --train_file train.jsonl --model_name_or_path", SAVED / family))
    assert result.status == 0, result.err
    assert "the one that it started from" in result.err
    assert f"Base model: {family}\n" in Path("checkpoints/model_best/README.md").read_text()
    assert not Path("checkpoints/model_best/model.safetensors").exists()
    assert cli(*words("train --config checkpoints/run.yaml --save_dir again")).status == 0
    assert adapter("again/model_6") == adapter("checkpoints/model_6")


def test_the_recipe_asks_for_a_model(cli):
    assert "Give --model_name_or_path" in cli(*words("train --config lora --train_file train.jsonl")).err


def test_two_ranks_train_packed_rows_against_the_clock_and_resume_exactly(cli):
    flags = words(
        LORA, "--packing --batch_size 2 --max_steps 6 --save_total_limit 9 --model_name_or_path", SAVED / "llama"
    )

    def launch(*more):
        assert subprocess.run(**launcher(2, ROOT / "train.py", *flags, *more), capture_output=True).returncode == 0
        return Path("log/workerlog.0").read_text(encoding="utf-8")

    assert "Scoring the starting model" in launch()
    assert saved("checkpoints") == ["4", "6", "best"]
    whole, dev_losses = adapter("checkpoints/model_6"), logged("checkpoints", "dev_loss")
    assert dev_losses[6] < dev_losses[4]
    shutil.rmtree("checkpoints/model_6")
    launch("--resume")
    assert (adapter("checkpoints/model_6"), logged("checkpoints", "dev_loss")) == (whole, dev_losses)
