"""`--config lora`, from a file and a model to a checkpoint that predicts."""

import json
import shutil
from pathlib import Path

import pytest

from tests.tiny import SAVED, short_rows, write_rows
from unimo_sum import Summarizer

FLAGS = "--config lora --max_steps 4 --save_steps 2 --learning_rate 1e-2 --batch_size 3 --max_dec_len 6 --threads 2"


@pytest.fixture
def train(cli):
    rows = short_rows(9)
    files = ["--train_file", write_rows(Path("train.jsonl"), rows[:7])]
    files += ["--eval_file", write_rows(Path("dev.jsonl"), rows[7:])]
    return lambda model, *flags: cli("train", *FLAGS.split(), *files, "--model_name_or_path", model, *flags)


@pytest.mark.parametrize(
    ("model_type", "flags", "weights"),
    [
        ("qwen3", ["--packing"], "adapter_model.safetensors"),
        ("t5", [], "adapter_model.safetensors"),
        ("bart", ["--lora_rank", 0], "model.safetensors"),
    ],
)
def test_a_run_resumes_to_the_same_bits_and_predicts(train, model_type, flags, weights):
    result = train(SAVED / model_type, *flags, "--save_total_limit", 9)
    assert result.status == 0, result.err
    last = Path("checkpoints/model_4")
    whole = (last / weights).read_bytes()
    assert f"`{model_type}`" in (last / "README.md").read_text(encoding="utf-8")
    for saved in ("model_3", "model_4"):
        shutil.rmtree(f"checkpoints/{saved}")
    assert train(SAVED / model_type, *flags, "--resume").status == 0
    assert (last / weights).read_bytes() == whole
    (summary,) = Summarizer.from_pretrained(last).summarize([short_rows(5)[4]["content"]])
    assert summary.score < 0


@pytest.mark.parametrize(
    ("model_type", "flags", "expected"),
    [("qwen3", [], (3, 4, 0)), ("qwen3", ["--num_beams", 1], (1, 4, 0)), ("t5", [], (3, 4, 0))],
)
def test_a_greedy_model_searches_with_beams_once_it_is_tuned(train, model_type, flags, expected):
    assert train(SAVED / model_type, "--max_steps", 1, "--do_eval", "false", *flags).status == 0
    decoding = Summarizer.from_pretrained("checkpoints/model_1").plan().decoding
    assert (decoding.num_beams, decoding.no_repeat_ngram_size, decoding.length_penalty) == expected


@pytest.mark.parametrize(("flags", "expected"), [([], 1), (["--length_penalty", 0], 0)])
def test_abstracts_keep_a_length_penalty(train, flags, expected):
    abstract = "The ferry is back in service today. It was out for a month. Fares stay as they were before."
    rows = [{"content": f"{abstract} Boat {n} sails at noon. " * 3, "title": f"{abstract} Boat {n}."} for n in range(4)]
    write_rows(Path("train.jsonl"), rows)
    assert train(SAVED / "t5", "--max_steps", 1, "--do_eval", "false", *flags).status == 0
    assert Summarizer.from_pretrained("checkpoints/model_1").plan().decoding.length_penalty == expected


def test_a_summarizer_keeps_its_own_search(train):
    folder = Path(shutil.copytree(SAVED / "bart", "bart"))
    own = {"decoder_start_token_id": 2, "eos_token_id": 2, "num_beams": 2, "no_repeat_ngram_size": 3}
    (folder / "generation_config.json").write_text(json.dumps(own))
    assert train(folder, "--max_steps", 1, "--do_eval", "false").status == 0
    decoding = Summarizer.from_pretrained("checkpoints/model_1").plan().decoding
    assert (decoding.num_beams, decoding.no_repeat_ngram_size) == (2, 3)


def test_a_recipe_or_a_flag_of_another_family_is_refused(train, stock_folder):
    assert "use --config zh-cpu" in train(stock_folder).err
    assert "use --config lora" in train(SAVED / "llama", "--config", "zh-cpu").err
    assert "--copy_head is for UNIMO" in train(SAVED / "llama", "--copy_head").err
    assert not Path("checkpoints").exists()
