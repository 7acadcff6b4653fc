"""What the base install can do, and what it says when an extra is needed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOT_IN_BASE = ["paddle", "paddlenlp", "paddle2onnx", "onnx", "visualdl", "matplotlib", "scipy", "pandas", "datasets"]


def run_without(modules, *commands):
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); sys.modules.update(dict.fromkeys({modules}))\n"
        "import unimo_sum.serving.server; from unimo_sum.cli import main\n"
        f"sys.exit(max(main(command.split()) for command in {commands}))"
    )
    shutil.copytree(ROOT / "tests/formats/v1", ".", dirs_exist_ok=True)
    return subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")


def test_the_base_install_inspects_predicts_and_scores():
    done = run_without(
        NOT_IN_BASE,
        "inspect rows.jsonl --model_name_or_path export",
        "predict --model_name_or_path export --predict_file rows.jsonl --output_path titles.txt",
        "evaluate --predictions titles.txt --references rows.jsonl --html report.html",
    )
    assert done.returncode == 0, done.stderr
    assert "新桥今日通车" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("modules", "command", "named"),
    [
        (NOT_IN_BASE, "predict --model_name_or_path run/model_40 --text 新桥", "PaddlePaddle"),
        (["onnx"], "export --model_name_or_path run/model_40 --output_dir new", "onnx"),
    ],
)
def test_a_missing_extra_is_one_line(modules, command, named):
    done = run_without(modules, command)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.startswith(f"error: This needs {named}, which is not installed.")
