import io
import json
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.full_disk import room_for
from tests.tiny import ROOT, rows_of, short_rows, write_rows
from unimo_sum import Summarizer
from unimo_sum.decoding.paddle_backend import PaddleBackend

ROWS = short_rows(9)
TEXTS = [row["content"] for row in ROWS]


@pytest.fixture
def predict(cli, copying_folder):
    return lambda *flags: cli("predict", "--model_name_or_path", copying_folder, *flags)


@pytest.fixture
def articles(tmp_path):
    return write_rows(tmp_path / "articles.jsonl", ROWS)


@pytest.fixture(scope="module")
def wanted(copying_folder):
    return [summary.text for summary in Summarizer.from_pretrained(copying_folder).summarize(TEXTS)]


def lines(path="predict.txt"):
    return Path(path).read_text(encoding="utf-8").splitlines()


def test_a_file_gives_a_line_a_row_and_the_report_of_evaluate(predict, cli, articles, wanted):
    assert predict("--predict_file", articles).status == 0
    assert lines() == wanted
    result = predict("--predict_file", articles, "--output_path", "out.jsonl", "--num_candidates", "1")
    assert [{key: row[key] for key in ("content", "title")} for row in rows_of("out.jsonl")] == ROWS
    assert result.out == cli("evaluate", "--predictions", "out.jsonl", "--references", articles).out != ""
    assert sorted(path.name for path in Path().iterdir()) == ["articles.jsonl", "out.jsonl", "predict.txt"]


def test_text_and_pipe(predict, monkeypatch, wanted):
    assert predict("--text", TEXTS[0]).out == wanted[0] + "\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(TEXTS).encode())))
    assert predict("--predict_file", "-").out.splitlines() == wanted


def test_odd_rows_keep_their_places(predict, tmp_path, wanted):
    rows = [{"content": ""}, {"content": TEXTS[0]}, {"id": 3}, {"content": "新桥\n通车" * 800}, {"content": TEXTS[1]}]
    result = predict(
        "--predict_file", write_rows(tmp_path / "odd.jsonl", rows), "--output_path", "out.jsonl", "--num_candidates", 2
    )
    out = rows_of("out.jsonl")
    assert [bool(row["prediction"]) for row in out] == [False, True, False, True, True]
    assert (out[0]["warnings"], out[3]["warnings"][0], len(out[1]["candidates"])) == (
        ["empty source"],
        "source shortened",
        2,
    )
    assert "2 of 5 rows have no words in their source, and got an empty summary: rows 1, 3." in result.err
    assert "1 of 5 rows are too long for the model, and only part of them was read: row 4." in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--text 新 --max_seq_len 2048", "limit of 513 positions"),
        ("--text 新 --num-beams 0", "--num_beams 0"),
        ("--text 新 --num_return_sequences 9", "Raise --num_beams"),
        ("--text 新 --decode_strategy beam", "'beam_search'"),
        ("--text 新 --beams 2", "unrecognized arguments"),
        ("--text 新 --api_key sk-1 --hf-token=hf_2", "--api_key *** --hf-token=***"),
        ("--text 新 --device gpu:99", "Use --device cpu"),
        ("--predict_file articles.jsonl --output_path ./articles.jsonl", "is an input file"),
        ("--predict_file gone.jsonl", "gone.jsonl"),
        ("--text 新 --config gone", "neither a file nor a recipe"),
        ("", "either --predict_file or --text"),
    ],
)
def test_mistakes_are_a_line_or_two(predict, articles, flags, message):
    result = predict(*flags.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert result.err.count("\n") <= 2
    assert rows_of(articles) == ROWS


def test_a_mistyped_config_key_is_named(predict):
    Path("mine.yaml").write_text("learning_rate: 1e-4\nnum_beam: 2\n")
    assert "Did you mean num_beams?" in predict("--text", "新", "--config", "mine.yaml").err


def test_out_of_memory_halves_the_batch(predict, articles, wanted, monkeypatch):
    zeros = PaddleBackend.zeros
    monkeypatch.setattr(PaddleBackend, "zeros", lambda self, shape: zeros(self, shape if shape[0] <= 2 else [2**44]))
    result = predict("--predict_file", articles, "--threads", "2")
    assert lines() == wanted
    assert "batches of 2" in result.err


KILL_IN_THIRD_WINDOW = """
import os, sys
from unimo_sum.cli import main
from unimo_sum.summarizer import Summarizer
calls, run = [], Summarizer.run
Summarizer.run = lambda *given: os.kill(os.getpid(), 9) if len(calls) == 2 else calls.append(1) or run(*given)
main(sys.argv[1:])
"""


def test_a_killed_run_resumes(predict, copying_folder, tmp_path):
    rows = short_rows(100)
    flags = [
        "--predict_file",
        write_rows(tmp_path / "many.jsonl", rows),
        "--batch_size",
        "1",
        "--output_path",
        "out.csv",
    ]
    command = [sys.executable, "-c", KILL_IN_THIRD_WINDOW, "predict", "--model_name_or_path", copying_folder, *flags]
    killed = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=False)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert not Path("out.csv").exists()
    with Path("out.csv.partial").open("a") as journal:
        journal.write('[[12, {"text": "cut sh')

    assert "--resume" in predict(*flags).err
    assert "another num_beams" in predict(*flags, "--resume", "--num_beams", 2).err
    write_rows(tmp_path / "many.jsonl", rows[::-1])
    assert "input has changed" in predict(*flags, "--resume").err
    write_rows(tmp_path / "many.jsonl", rows)
    resumed = predict(*flags, "--resume")
    assert "Resuming after 64 rows" in resumed.err
    assert predict(*flags, "--output_path", "whole.csv").out == resumed.out
    assert lines("out.csv") == lines("whole.csv")
    assert sorted(path.name for path in Path().iterdir()) == ["many.jsonl", "out.csv", "whole.csv"]


def test_tune_stores_settings_that_predict_then_uses(cli, copying_folder, articles):
    model = ["--model_name_or_path", shutil.copytree(copying_folder, "model")]
    stored = json.loads(Path("model/unimo_sum.json").read_text())
    stored["settings"] |= {"min_dec_len": 1, "length_penalty": 10}  # which makes them run on
    Path("model/unimo_sum.json").write_text(json.dumps(stored))

    def rouge_l():
        cli("predict", *model, "--predict_file", articles, "--overwrite")
        figures = cli("evaluate", "--predictions", "predict.txt", "--references", articles).out
        return float(next(line for line in figures.splitlines() if line.startswith("predictions")).split()[7])

    before = rouge_l()
    result = cli("tune", *model, "--eval_file", articles)
    assert f"{before:.2f} before, {rouge_l():.2f} after" in result.out
    assert rouge_l() > before


@pytest.fixture
def while_predicting(monkeypatch):
    """Do something once, as the first window of a run is summarized."""
    run, actions = Summarizer.run, []
    monkeypatch.setattr(Summarizer, "run", lambda *given: (actions and actions.pop()(), run(*given))[1])
    return actions.append


def test_a_second_run_into_one_output_is_refused_at_once(predict, articles, wanted, while_predicting):
    Path("link.txt").symlink_to("predict.txt")
    second = []
    while_predicting(lambda: second.append(predict("--predict_file", "unread.jsonl", "--output_path", "link.txt")))
    assert predict("--predict_file", articles).status == 0
    assert (second[0].status, lines()) == (2, wanted)
    assert "Another run is writing link.txt" in second[0].err


@pytest.mark.parametrize("more_bytes", [0, 20])
def test_an_input_cut_short_during_the_run_is_an_error(predict, tmp_path, while_predicting, more_bytes):
    rows = [ROWS[0], *[{"content": "", "padding": "x" * 1000}] * 399]  # more than is read ahead
    size = write_rows(tmp_path / "many.jsonl", rows[:396]).stat().st_size
    write_rows(tmp_path / "many.jsonl", rows)
    Path("predict.txt").write_text("old")
    while_predicting(lambda: os.truncate("many.jsonl", size + more_bytes))
    result = predict("--predict_file", "many.jsonl", "--batch_size", 1, "--max_dec_len", 4, "--overwrite")
    assert (result.status, lines()) == (2, ["old"])
    assert "had 400 rows when the run began, but now only 396" in result.err


@pytest.mark.parametrize(
    ("name", "room"), [("out.jsonl", 100), ("out.jsonl", 9000), ("out.csv", 9000), ("out.xlsx", 9000)]
)
def test_a_full_disk_is_named_and_the_old_output_stays(predict, tmp_path, name, room):
    write_rows(tmp_path / "wide.jsonl", [row | {"padding": "x" * 5000} for row in ROWS])
    Path(name).write_text("old")
    with room_for(room):
        result = predict("--predict_file", "wide.jsonl", "--output_path", name, "--overwrite")
    assert (result.status, lines(name)) == (2, ["old"])
    assert re.fullmatch(rf"error: Could not write {name}(.partial)?: File too large. Make room.*\n", result.err)
    assert not list(Path().glob(".*"))


def test_a_readers_warning_comes_once(predict, articles):
    assert predict("--predict_file", articles, "--target_field", "gone").err.count("has no column gone") == 1


def test_out_of_memory_shrinks_what_is_encoded_too_and_batches_grow_back(copying_folder, monkeypatch):
    summarizer, encode, sizes = Summarizer.from_pretrained(copying_folder, threads=1), PaddleBackend.encode, []

    def limited(self, passages):
        sizes.append(len(passages))
        if len(passages) > most:
            raise MemoryError
        return encode(self, passages)

    monkeypatch.setattr(PaddleBackend, "encode", limited)
    most = 2
    summaries = summarizer.summarize(TEXTS[:8])
    assert sizes[:3] == [8, 4, 2]
    most = 8
    for grown in (4, 8):
        sizes.clear()
        assert [summary.text for summary in summarizer.summarize(TEXTS[:8])] == [summary.text for summary in summaries]
        assert sizes[0] == grown


def test_a_summarizer_from_before_a_fork_says_what_to_do(copying_folder):
    summarizer = Summarizer.from_pretrained(copying_folder)
    summarizer.summarize(TEXTS)

    def in_the_worker():
        with pytest.raises(RuntimeError, match="Load it in the worker"):
            summarizer.summarize(TEXTS)

    worker = multiprocessing.get_context("fork").Process(target=in_the_worker, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


def test_an_output_that_exists_is_replaced_only_when_asked(predict, articles, wanted):
    Path("predict.txt").write_text("corrected")
    result = predict("--predict_file", "unread.jsonl")
    assert (result.status, lines(), "--overwrite" in result.err) == (2, ["corrected"], True)
    assert (predict("--predict_file", articles, "--overwrite").status, lines()) == (0, wanted)


def test_a_column_steers_only_when_it_is_named(predict, tmp_path, wanted):
    word = TEXTS[1][:2]
    path = write_rows(tmp_path / "tagged.jsonl", [{"content": TEXTS[0], "keywords": word, "prefix": word}])
    flags = "--predict_file", path, "--output_path", "-"
    result = predict(*flags)
    assert (result.out, "--keywords_field keywords" in result.err) == (wanted[0] + "\n", True)
    assert word not in wanted[0]
    assert predict(*flags, "--prefix_field", "3").out.startswith(word)
    assert word in predict(*flags, "--keywords_field", "Keywords").out
    assert "no such column" in predict(*flags, "--keywords_field", "tags").err


def test_changed_steering_cells_are_not_resumed(predict, tmp_path, monkeypatch):
    def run(prefix, *more):
        path = write_rows(tmp_path / "rows.jsonl", [{"content": TEXTS[0], "start": prefix}])
        return predict("--predict_file", path, "--prefix_field", "start", *more)

    with monkeypatch.context() as patch:
        patch.setattr("unimo_sum.prediction.output.added_columns", Mock(side_effect=KeyboardInterrupt))
        run("新")
    assert "input has changed" in run("桥", "--resume").err
    assert "Resuming after 1 rows" in run("新", "--resume").err


@pytest.mark.parametrize(
    ("row", "output", "message"),
    [
        ({"source": "日报", "news": "新桥今日通车，市民叫好。"}, "out.txt", "--source_field news"),
        ({"content": "长" * 40_000}, "out.xlsx", "32,767 characters"),
    ],
)
def test_rows_are_refused_before_the_model_is_looked_for(cli, tmp_path, row, output, message):
    path = write_rows(tmp_path / "rows.jsonl", [row])
    assert (
        message in cli("predict", "--model_name_or_path", "./gone", "--predict_file", path, "--output_path", output).err
    )


def test_a_base_model_is_refused(cli, copying_folder):
    stored = Path(shutil.copytree(copying_folder, "base"), "unimo_sum.json")
    stored.write_text(json.dumps(json.loads(stored.read_text()) | {"summarizes": False}))
    Path("a.txt").write_text(TEXTS[0], encoding="utf-8")
    for command, *more in (("predict", "--text", TEXTS[0]), ("summarize", "a.txt"), ("serve", "--port", "0")):
        result = cli(command, *more, "--model_name_or_path", "base")
        assert (result.status, result.out, "not been trained to summarize" in result.err) == (2, "", True)


def test_a_row_that_lost_much_to_cleaning_says_so(predict):
    page = f"<html><body><nav>{'首页新闻体育财经' * 9}</nav><p>{TEXTS[0]}</p></body></html>"
    assert "words to cleaning" in predict("--text", page).err
    assert "words to cleaning" not in predict("--text", page, "--clean", "false").err
