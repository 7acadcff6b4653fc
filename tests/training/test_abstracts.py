"""What a recipe chooses for long sources and abstracts."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.tiny import ROOT, short_rows, write_rows
from unimo_sum.model.families.unimo.folder import Folder
from unimo_sum.recipes import read_config
from unimo_sum.training.preparation import Request, prepare

ABSTRACT = "新桥今日通车。市民说新桥今日开放。"  # 17 tokens, with a run of four that comes twice


def prepared(model, title, **given):
    rows = [{"content": "新桥今日通车，市民。" * 100, "title": title}] * 3
    flags = given | {"model_name_or_path": str(model), "do_eval": False}
    return prepare(Request(rows, None, flags, {}, read_config("zh-cpu")), None).settings


def test_abstracts_may_repeat_themselves_and_draw_on_many_sentences(base_folder):
    decoding = prepared(base_folder, ABSTRACT, extractive=False).decoding
    assert (decoding.no_repeat_ngram_size, decoding.splice_penalty) == (5, 0)


@pytest.mark.parametrize(
    ("title", "given"),
    [("新桥今日通车", {}), (ABSTRACT, {"no_repeat_ngram_size": 3, "splice_penalty": 3, "extractive": False})],
)
def test_headlines_and_the_users_flags_are_left_alone(base_folder, title, given):
    decoding = prepared(base_folder, title, **given).decoding
    assert (decoding.no_repeat_ngram_size, decoding.splice_penalty, decoding.extractive) == (3, 3, False)


@pytest.mark.parametrize(
    ("tokens", "way", "expected"),
    [(127, "truncate", "mask_slot"), (128, "truncate", None), (128, "windows", "mask_slot")],
)
def test_slots_may_not_take_over_half_of_the_window(base_folder, monkeypatch, tokens, way, expected):
    monkeypatch.setattr(Folder, "suit", lambda _, recipe, given: recipe | {"freeze_layers": 0})  # as for BERT
    settings = prepared(base_folder, (ABSTRACT * 9)[-tokens:], long_source=way, extractive=False)
    assert settings.network.objective == expected


def test_slots_that_the_user_asked_for_leave_the_source_half(base_folder):
    assert prepared(base_folder, ABSTRACT * 15, objective="mask_slot", extractive=False).lengths.max_target_len == 128


def test_a_model_that_only_quotes_trains_without_a_network_or_paddle(monkeypatch):
    rows = [{"content": f"{row['content']}。" * 3 + ABSTRACT, "title": ABSTRACT} for row in short_rows(9)]
    write_rows(Path("rows.jsonl"), rows)
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['paddle', 'visualdl', 'matplotlib', 'huggingface_hub']));"
        "from unimo_sum import train; first = train('rows.jsonl', config='zh-cpu');"
        "assert train('rows.jsonl', config='zh-cpu', resume=True).report.rouge == first.report.rouge;"
        "train('rows.jsonl', model_name_or_path=first.best_model, save_dir='next')"
    )
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    subprocess.run([sys.executable, "-c", script], check=True)
    for model in ("checkpoints/model_best", "next/model_best"):
        assert {path.suffix for path in Path(model).iterdir()} == {".json", ".md", ".npz", ".yaml"}
