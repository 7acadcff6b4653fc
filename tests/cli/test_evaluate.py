import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from unimo_sum.data.reading import read_records
from unimo_sum.data.writing import write_predictions
from unimo_sum.metrics.report import build_report
from unimo_sum.settings import FileSettings

SOURCES = ["新桥今日通车，市民出行更便捷。", "多家商场宣布降价。", "夜间有雨。"]
TITLES = ["新桥明日通车", "商场降价", "夜间有雨"]
PREDICTIONS = ["新桥今日通车", "商场降价", ""]
FILES = ("--predictions", "ours.txt", "--references", "dev.jsonl")
REPORT = build_report(PREDICTIONS, [[title] for title in TITLES], sources=SOURCES)


def write_lines(name, lines, encoding="utf-8"):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding=encoding)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("ours.txt", PREDICTIONS)
    write_lines("dev.jsonl", (json.dumps({"content": s, "title": t}) for s, t in zip(SOURCES, TITLES, strict=True)))


@pytest.fixture
def figures(cli):
    return lambda *argv: json.loads(cli("evaluate", *argv, "--json", "-").out)


def test_prints_the_report_and_writes_both_files(cli):
    done = cli("evaluate", *FILES, "--json", "out/scores.json", "--html", "out/report.html")
    assert (done.status, done.out, done.err) == (0, REPORT.text() + "\n", "")
    written = json.loads(Path("out/scores.json").read_bytes())
    assert written["format_version"] == 1
    assert written["scores"]["predictions"]["rouge_1"]["value"] == pytest.approx(100 * (5 / 6 + 1 + 0) / 3)
    assert "<mark>新桥今日通车</mark>" in Path("out/report.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in Path("out").iterdir()) == ["report.html", "scores.json"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.xlsx"])
def test_reads_back_what_predict_writes_with_its_finished_flags(figures, name):
    added = [
        {"prediction": text, "score": -1.0, "finished": text != "商场降价", "warnings": []} for text in PREDICTIONS
    ]
    write_predictions(name, zip(read_records("dev.jsonl", FileSettings()), added, strict=True))
    found = figures("--predictions", name, "--references", name)
    assert found["scores"] == REPORT.to_dict()["scores"]
    assert found["faults"]["predictions"]["unfinished"] == pytest.approx(100 / 3)


def test_unfinished_is_unknown_unless_every_row_says(figures):
    rows = [{"prediction": "新桥", "finished": False}, {"prediction": "降价"}, {"prediction": "", "finished": True}]
    write_lines("partly.jsonl", map(json.dumps, rows))
    for name in ("partly.jsonl", "ours.txt"):
        assert figures(*FILES, "--predictions", name)["faults"]["predictions"]["unfinished"] is None


def test_predictions_from_stdin_and_plain_references_in_gbk(figures, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("ours.txt").read_bytes())))
    write_lines("titles.txt", TITLES, "gbk")
    found = figures("--predictions", "-", "--references", "titles.txt", "--encoding", "gb18030")
    assert found["scores"] == {"predictions": REPORT.to_dict()["scores"]["predictions"]}


def test_baseline_is_subtracted(figures):
    write_lines("perfect.txt", TITLES)
    found = figures(*FILES, "--baseline", "perfect.txt")
    assert found["difference"]["rouge_1"]["value"] == pytest.approx(REPORT.rouge[0] - 100)


def test_files_are_named_with_only_as_much_folder_as_tells_them_apart(cli):
    for folder, lines in {"new": TITLES, "old": PREDICTIONS}.items():
        Path(folder).mkdir()
        write_lines(f"{folder}/predict.txt", lines)
    files = "--predictions", "new/predict.txt", "--baseline", Path("old/predict.txt").resolve()
    done = cli("evaluate", *FILES, *files, "--html", "report.html", "--json", "scores.json")
    sentence = "the predictions (new/predict.txt) or the baseline (old/predict.txt)"
    assert sentence in done.out
    assert sentence in json.loads(Path("scores.json").read_bytes())["verdict"]
    page = Path("report.html").read_text(encoding="utf-8")
    assert "生成的摘要（new/predict.txt）与对比系统（old/predict.txt）" in page
    assert "对照 dev.jsonl" in page


@pytest.mark.parametrize("flag", ["--json", "--html"])
def test_a_file_is_replaced_only_if_it_is_empty_or_with_overwrite(cli, flag):
    Path("out").write_text("my notes")
    refused = cli("evaluate", *FILES, flag, "out")
    assert (refused.status, "--overwrite" in refused.err, Path("out").read_text()) == (2, True, "my notes")
    Path("blank").touch()
    assert cli("evaluate", *FILES, flag, "out", "--overwrite").status == cli("evaluate", *FILES, flag, "blank").status
    assert Path("out").read_bytes() == Path("blank").read_bytes() != b""


@pytest.mark.parametrize("name", ["sorted.xlsx", "sorted.csv"])
def test_a_table_that_was_sorted_scores_as_before(figures, name):
    added = [{"prediction": text} for text in PREDICTIONS]
    write_predictions(name, list(zip(read_records("dev.jsonl", FileSettings()), added, strict=True))[::-1])
    assert figures(*FILES, "--predictions", name)["scores"] == REPORT.to_dict()["scores"]


def test_stems_and_widths_can_be_scored_as_equal(figures):
    write_lines("ours.txt", ["Trains delayed 2 hours"])
    write_lines("titles.txt", ["Train delays: ２ hours"])
    found = figures(*FILES, "--references", "titles.txt", "--use_stemmer")
    assert found["scores"]["predictions"]["rouge_2"]["value"] == 100
    assert "|stem:porter|width:ignored|" in found["signature"]


def test_metric_unit_overrides_the_choice(figures):
    found = figures(*FILES, "--metric_unit", "jieba")
    assert found["signature"].startswith("unit:jieba-")
    assert found["faults"]["references"]["mean_length"] == pytest.approx(7 / 3)  # 新桥/明日/通车, 商场/降价, 夜间/有雨


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (FILES[:2], "--references"),
        ((*FILES, "--predictions", "short.txt"), "short.txt has 2 predictions, but dev.jsonl has 3 rows"),
        ((*FILES, "--baseline", "short.txt"), "short.txt has 2 predictions"),
        ((*FILES, "--predictions", "absent.txt"), "absent.txt"),
        ((*FILES, "--predictions", "dev.jsonl"), "no prediction column"),
        (("--predictions", "-", "--references", "-"), "stdin"),
        ((*FILES, "--json", "./dev.jsonl"), "overwritten"),
        ((*FILES, "--html", "ours.txt"), "overwritten"),
        ((*FILES, "--baseline", "short.txt", "--html", "short.txt"), "overwritten"),
        ((*FILES, "--json", "both", "--html", "./both"), "its own file"),
        ((*FILES, "--json", "scores.json", "--html", "ours.txt/page.html"), "Cannot write"),
        ((*FILES, "--metric_unit", "token"), "--metric_unit"),
    ],
)
def test_mistakes_are_named_and_change_no_file(cli, argv, message):
    write_lines("short.txt", PREDICTIONS[:2])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli("evaluate", *argv)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert done.err.count("\n") <= 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_runs_quietly_without_paddle(request):
    program = (
        "import sys; sys.path.insert(0, sys.argv[1]); from unimo_sum.cli import main\n"
        "assert main(sys.argv[2:]) == 0 and not {'paddle', 'paddlenlp'} & set(sys.modules)"
    )
    argv = [sys.executable, "-c", program, request.config.rootpath, "evaluate", *FILES, "--html", "report.html"]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
