import hashlib
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import unimo_sum
from tests.stock import load_stock, paddlenlp
from tests.tiny import ROOT, rows_of, short_rows, write_rows
from tests.training.runs import launcher, logged, saved, state_of, tensors_of, words
from unimo_sum.cli import flags as parser
from unimo_sum.cli.train import SETTINGS
from unimo_sum.model import folder
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.training.settings import TrainingSettings

EVALUATE, WRITTEN = "--do_eval --eval_file dev.jsonl", "run/dev_predictions.txt"
LOG_LINE = r"epoch \d+ - step \d+ - loss: \d+\.\d{4} - ppl: \d+\.\d{4} - lr: \d\.\d{7} - \d+\.\d{3}s/step"
PADDLENLP_FLAGS = {  # the default, and another value
    "model_name_or_path": ("unimo-text-1.0-summary", "m"), "train_file": (None, "t"), "eval_file": (None, "e"),
    "save_dir": ("./checkpoints", "d"), "output_path": ("./predict.txt", "p"), "device": (None, "gpu"),
    "do_train": (False, True), "do_eval": (False, True), "use_amp": (False, True), "seed": (1, 7),
    "logging_steps": (100, 7), "save_steps": (1000, 7), "epochs": (3, 7), "max_steps": (-1, 7), "batch_size": (16, 7),
    "learning_rate": (5e-5, 0.5), "weight_decay": (0.01, 0.5), "warmup_proportion": (0.02, 0.5),
    "max_grad_norm": (1.0, 0.5), "beta1": (0.9, 0.5), "beta2": (0.98, 0.5), "epsilon": (1e-6, 0.5),
    "scale_loss": (32768, 0.5), "max_seq_len": (512, 70), "max_target_len": (30, 7), "max_dec_len": (20, 7),
    "min_dec_len": (3, 7), "decode_strategy": ("beam_search", "sampling"), "num_beams": (6, 7),
    "length_penalty": (1.2, 0.5), "num_return_sequences": (1, 2), "top_k": (0, 7), "top_p": (1.0, 0.5),
    "temperature": (1.0, 0.5),
}  # fmt: skip


def parsed(*argv):
    return TrainingSettings.of(parser.parse("train", "", SETTINGS, argv)).flat()


def stored(checkpoint):
    return json.loads(Path(checkpoint, "unimo_sum.json").read_text())["settings"]


def text_of(path):
    return Path(path).read_text(encoding="utf-8")


def test_every_flag_of_the_paddlenlp_example():
    given = parsed(*(f"--{name}" + f"={other}" * (other is not True) for name, (_, other) in PADDLENLP_FLAGS.items()))
    defaults = parsed()
    given |= {name: given[name][0] for name in ("train_file", "eval_file")}  # each may be several
    assert {name: (defaults[name], given[name]) for name in PADDLENLP_FLAGS} == PADDLENLP_FLAGS
    assert parsed("--warmup_propotion", "0.3") == parsed("--warmup-proportion", "0.3") != defaults


def test_a_launched_run_says_only_its_own_lines_and_leaves_its_records(flags):
    from visualdl import LogReader

    more = words(EVALUATE, "--epochs 2 --save_steps 4 --logging_steps 2 --max_seq_len 128 --max_target_len 24")
    command = launcher(1, ROOT / "train.py", *flags, *more)
    command["env"]["MPLCONFIGDIR"] = str(Path("no-font-cache").resolve())
    assert subprocess.run(**command, capture_output=True, timeout=300).returncode == 0
    output = text_of("log/workerlog.0")
    assert output.startswith("-----------  Configuration Arguments")
    assert len(re.findall(f"^{LOG_LINE}$", output, re.M)) == 3
    assert not re.search(r"(?i)warning|\bINFO\b|fontManager|\.(py|cc):\d", output), output

    assert saved("run") == ["4", "6", "best"]
    assert logged("run", "learning_rate") == pytest.approx({2: 5e-2 / 6, 4: 3e-2 / 6, 6: 1e-2 / 6})
    assert list(logged("run", "rouge_l")) == [4, 6]
    assert Path("run/curve.png").read_bytes().startswith(b"\x89PNG")
    board = LogReader(file_path=str(next(Path("run/visualdl").iterdir())))
    assert {point.id: point.value for point in board.get_data("scalar", "loss")} == pytest.approx(logged("run", "loss"))
    assert text_of(WRITTEN).split("\n")[0] in [
        each.text.encoded_text_string for each in board.get_data("text", "summaries/1")
    ]
    assert (stored("run/model_best")["max_seq_len"], load_stock("run/model_best")[0].config.hidden_size) == (128, 32)


def test_predict_and_do_eval_alone_repeat_the_evaluation(train, cli, copying_folder):
    more = "--max_steps 1 --learning_rate 1e-4 --max_seq_len 24 --max_target_len 9 --max_dec_len 5 --length_penalty 3"
    report = train(EVALUATE, more, "--model_name_or_path", copying_folder).out
    for command in ("predict --predict_file dev.jsonl", "train --eval_file dev.jsonl"):
        Path("again.txt").unlink(missing_ok=True)
        result = cli(*words(command, "--model_name_or_path run/model_best --output_path again.txt"))
        assert (result.out, text_of("again.txt")) == (report, text_of(WRITTEN))
    assert cli(*words("predict --predict_file dev.jsonl --model_name_or_path", copying_folder)).out != report


def test_the_dev_output_keeps_every_reference(train, cli):
    write_rows(
        Path("dev.jsonl"), [row | {"references": [row["title"], row["content"]]} for row in rows_of("dev.jsonl")]
    )
    report = train(EVALUATE, "--max_steps 1 --output_path out.jsonl").out
    assert "nrefs:2" in report
    assert cli(*words("evaluate --predictions out.jsonl --references out.jsonl")).out == report


def test_a_run_ends_by_tuning_what_was_not_given(train, cli, copying_folder):
    shutil.copytree(copying_folder, "start")
    content = json.loads(text_of("start/unimo_sum.json"))
    content["settings"] |= {"min_dec_len": 1, "length_penalty": 10}  # which makes them run on
    Path("start/unimo_sum.json").write_text(json.dumps(content))
    evaluate = "--eval_file train.jsonl --train_file dev.jsonl"  # the dev rows are too few to prove a gain
    result = train(evaluate, "--model_name_or_path start --max_steps 1 --learning_rate 0 --tune_decoding")
    assert stored("run/model_best")["length_penalty"] < stored("run/model_1")["length_penalty"] == 10
    assert f"length_penalty: {stored('run/model_best')['length_penalty']}" in text_of("run/model_best/README.md")
    again = cli(
        *words("predict --predict_file train.jsonl --model_name_or_path run/model_best --output_path again.txt")
    )
    assert result.out.endswith(again.out)
    assert text_of("again.txt") == text_of(WRITTEN)


@pytest.mark.parametrize("recipe", ["zh-cpu", "en-cpu", "zh-gpu"])
def test_a_recipe_needs_only_a_file(cli, flags, base_folder, recipe):
    own = "--train_file train.jsonl --device cpu --freeze_layers 1 --epochs 2 --model_name_or_path"
    assert cli(*words("train --config", recipe, own, base_folder)).status == 0
    assert len(logged("checkpoints", "rouge_l")) == 2
    assert stored("checkpoints/model_best")["max_dec_len"] == 5 + max(len(row["title"]) for row in short_rows(21))


def test_flag_over_config_over_checkpoint_over_default(train):
    train("--max_steps 1 --save_dir first --min_dec_len 1 --top_k 1 --max_target_len 21")
    Path("own.yaml").write_text("min_dec_len: 2\ntop_k: 2\n")
    train("--max_steps 1 --model_name_or_path first/model_1 --min_dec_len 4 --config own.yaml")
    expected = {"min_dec_len": 4, "top_k": 2, "max_target_len": 21, "length_penalty": 1.2}
    assert expected.items() <= stored("run/model_1").items()


def test_lcsts_new_comes_through_paddlenlps_loader(cli, base_folder, tmp_path, monkeypatch):
    def offline(*_):
        raise RuntimeError("Download failed")

    module = paddlenlp("datasets.lcsts_new")
    monkeypatch.setattr(module, "DATA_HOME", str(tmp_path))
    monkeypatch.setattr(module, "get_path_from_url", offline)
    monkeypatch.setattr(module, "md5file", lambda path: module.LCSTSNew.SPLITS[Path(path).stem].md5)
    command = words("train --do_train --do_eval --dataset lcsts_new --epochs 1 --batch_size 2 --output_path out.jsonl")
    command += ["--model_name_or_path", base_folder]
    assert "Could not download lcsts_new" in cli(*command).err

    rows = [{"id": i, "content": row["content"], "summary": row["title"]} for i, row in enumerate(short_rows(9))]
    Path("LCSTSNew").mkdir()
    write_rows(Path("LCSTSNew/train.json"), rows[:6])
    write_rows(Path("LCSTSNew/dev.json"), rows[6:])
    assert cli(*command).status == 0
    assert saved("checkpoints") == ["3", "best"]
    assert [row["title"] for row in rows_of("out.jsonl")] == [row["summary"] for row in rows[6:]]


def test_a_new_copy_head_leaves_a_summarizer_as_it_was(train, cli, stock_folder):
    model = words("--model_name_or_path", stock_folder)
    train(EVALUATE, "--copy_head --max_steps 1 --learning_rate 0 --fit_lengths false --extend_vocab false", *model)
    cli("predict", *model, *words("--predict_file dev.jsonl --output_path own.txt --num_beams 2 --max_dec_len 12"))
    assert text_of(WRITTEN) == text_of("own.txt")
    assert json.loads(text_of("run/model_1/config.json"))["copy_head"]


def test_positions_and_vocabulary_grow_and_fillers_are_never_written(train, cli, base_folder):
    from safetensors.numpy import save_file

    write_rows(Path("train.jsonl"), [{"content": "犇" + "今天" * 280 + str(i), "title": "犇今天"} for i in range(8)])
    assert "--stretch_positions" in train("--max_seq_len 600", status=2).err
    more = "--max_steps 1 --max_seq_len 600 --stretch_positions --extend_vocab --vocab_extra_ids 3"
    assert "warning" not in train(more, "--pad_vocab_to_multiple_of 512").err
    weights, tokenizer = load_file("run/model_1/model.safetensors"), Tokenizer.from_pretrained("run/model_1")
    old_size, (new_id,) = Tokenizer.from_pretrained(base_folder).vocab_size, tokenizer.encode("犇").ids
    assert len(weights["unimo.embeddings.position_embeddings.weight"]) == 600
    assert len(weights["unimo.embeddings.word_embeddings.weight"]) == tokenizer.vocab_size == -(-old_size // 512) * 512

    weights["lm_head.decoder_bias"][old_size:] = 100
    weights["lm_head.decoder_bias"][new_id] = 50
    save_file(weights, "run/model_1/model.safetensors", {"format": "np"})
    assert set(cli(*words("predict --model_name_or_path run/model_1 --text", "今天" * 9)).out) == set("犇\n")


@pytest.mark.parametrize(
    ("more", "count"), [(f"{EVALUATE} --max_eval_samples 3", 3), ("--eval_fraction 0.2", 4), ("--do_eval", 1)]
)
def test_how_many_rows_are_evaluated(train, more, count):
    train(more, "--epochs 1 --batch_size 1 --gradient_accumulation_steps 1")
    assert len(text_of(WRITTEN).splitlines()) == count
    assert saved("run") == [str(21 if "dev" in more else 21 - count), "best"]


def test_warnings_about_the_rows(train):
    rows = short_rows(9)
    write_rows(Path("train.jsonl"), [*rows, {"content": "长" * 99, "title": "犇" * 30}, {"content": "有", "title": ""}])
    write_rows(Path("dev.jsonl"), [rows[4], short_rows(15)[-1]])
    lines = train(EVALUATE, "--max_steps 1 --max_seq_len 90 --max_target_len 30 --use_amp").err.splitlines()
    starts = [
        "Left out 1 train rows",
        "Left out 1 of 10 training rows, whose articles are also in the dev rows",
        "11.1% of the titles are longer than --max_target_len 30",
        "11.1% of the titles are longer than --max_dec_len 12",
        "11.1% of the sources do not fit --max_seq_len 90",
        "11.1% of the titles have a character that the model cannot write",
    ]
    warnings = [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]
    assert [line[: len(start)] for line, start in zip(warnings, starts, strict=True)] == starts
    assert [line.removeprefix("  - ") for line in lines if line.startswith("  - ")][: len(starts)] == warnings
    assert any(line.startswith("Training in fp32") for line in lines)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--do_train false", "nothing to do"),
        ("--train_file missing.jsonl", "missing.jsonl"),
        ("--save_dir dev.jsonl", "is a file"),
        ("--source_field title --target_field content", "probably --source_field content --target_field title"),
        ("--num_layers 3", "more than the model's 2"),
        ("--num_layers 1 --freeze_layers 2", "more than the model's 1"),
        ("--max_seq_len 30 --max_target_len 30", "leaves no room"),
        ("--early_stopping_patience 1", "Add --do_eval"),
        ("--do_eval --output_path train.jsonl", "is an input file"),
        ("--eval_fraction 0.2 --output_path train.jsonl", "is an input file"),
    ],
)
def test_mistakes_are_said_before_anything_is_written(train, more, message):
    error = train(more, status=2).err
    assert message in error
    assert len(error.splitlines()) <= 2
    assert not Path("run").exists()


def test_stray_tags_are_not_trained_on(train):
    first, *others = short_rows(8)
    write_rows(Path("train.jsonl"), [first | {"title": "【快讯】" + first["title"]}, *others])
    train("--max_steps 2")
    write_rows(Path("train.jsonl"), short_rows(8))
    train("--max_steps 2 --save_dir plain")
    assert tensors_of("run/model_2") == tensors_of("plain/model_2")


def test_min_overlap_trains_as_if_the_unsupported_rows_were_not_there(train):
    rows = [{"content": row["content"], "title": row["content"][:5]} for row in short_rows(8)]
    write_rows(Path("train.jsonl"), rows)
    train("--max_steps 2 --save_dir plain")
    write_rows(Path("train.jsonl"), [rows[0] | {"title": "鑫犇龘"}, *rows])
    assert "Left out 1 of 9 training rows" in train("--max_steps 2 --min_overlap 0.5").err
    assert tensors_of("run/model_2") == tensors_of("plain/model_2")
    assert "--min_overlap (was 0.5)" in train("--max_steps 2 --resume --min_overlap 0", status=2).err


def test_a_recipe_keeps_stretched_positions_and_fits_fewer_layers(train):
    train("--max_steps 1 --max_seq_len 600 --stretch_positions --save_dir long")
    train("--config zh-cpu --model_name_or_path long/model_1 --num_layers 1 --max_steps 1 --do_eval false")
    assert stored("run/model_1")["max_seq_len"] == 600
    assert state_of("run/model_1")["identity"]["--freeze_layers"] == 0


def test_a_model_that_cannot_end_is_called_not_ready(train, copying_folder):
    start = words("--max_steps 1 --learning_rate 0 --model_name_or_path", copying_folder)
    assert "NOT READY" not in train(EVALUATE, *start).err
    closing = train(EVALUATE, *start, "--overwrite --min_dec_len 2 --max_dec_len 2").err.rpartition("Trained")[2]
    assert "NOT READY: " in closing, closing
    assert not re.search("Done|The summaries are|Next", closing), "there is one verdict"


def test_a_run_ends_by_explaining_itself(train, cli, copying_folder):
    start = words("--model_name_or_path", copying_folder)
    closing = train(EVALUATE, "--max_steps 2 --max_minutes 60 --learning_rate 0", *start).err.rpartition("Trained")[2]
    assert closing.startswith(" for 2 steps, set by --max_steps 2.")
    assert f"title    {rows_of('dev.jsonl')[0]['title']}\n    model    {text_of(WRITTEN).split()[0]}" in closing

    new = unimo_sum.evaluate(WRITTEN, "dev.jsonl")
    assert new.verdict in closing
    command = closing.partition("Next: unimo-sum ")[2].replace("YOUR_ARTICLES", "dev.jsonl")
    assert cli(*shlex.split(command)).status == 0


def test_the_card_has_the_facts_and_no_text_or_path_of_the_users(train, base_folder, tmp_path):
    from huggingface_hub import ModelCard

    file = Path("train.jsonl").rename("a|b.jsonl").resolve()
    more = "--max_steps 1 --banned_words hush --train_file", file, "--tokenizer_name_or_path", base_folder
    train(EVALUATE, *more)
    card, report = ModelCard.load("run/model_best/README.md"), unimo_sum.evaluate(WRITTEN, "dev.jsonl")
    assert [result.metric_value for result in card.data.eval_results] == pytest.approx(report.rouge, abs=0.006)
    assert (card.data.pipeline_tag, card.data.base_model) == ("summarization", None)
    facts = [
        f"| a\\|b.jsonl | {file.stat().st_size:,} bytes | {hashlib.sha256(file.read_bytes()).hexdigest()} |",
        "| 21 rows |",
        f"Base model: {base_folder.name}\n",
        "learning_rate: 0.01",
        f"unimo-sum {unimo_sum.__version__}",
        report.verdict,
        "`unimo_sum.json` and `run.yaml` hold the words that this card does not show",
    ]
    assert [fact for fact in facts if fact not in card.text] == []
    assert card.content.isascii(), "the rows are Chinese"
    assert not re.search(f"hush|{re.escape(str(tmp_path.parent))}", card.content)
    assert text_of("run/model_1/README.md") == text_of("run/model_best/README.md")


def test_the_card_names_a_hubs_model_after_resuming_too(train, base_folder, monkeypatch):
    locate = folder.locate
    monkeypatch.setattr(folder, "locate", lambda name, **_: base_folder if name == "owner/bert" else locate(name))
    train("--max_steps 2 --save_steps 1 --model_name_or_path owner/bert")
    shutil.rmtree("run/model_2")
    train("--max_steps 2 --resume")
    assert "\nbase_model: owner/bert\n" in text_of("run/model_2/README.md")
