import json
import re

import pytest

ROWS = [
    ("新桥今日通车", "新桥通车"),
    ("新桥今日通车", "新桥通车"),
    ("新桥，今日通车！", "通车"),
    ("", "无文"),
    ("鱻味馆开业", ""),
]


@pytest.fixture
def save(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text("".join(json.dumps({"content": a, "title": b}) + "\n" for a, b in rows))
        return tmp_path / name

    return write


def figures(out):
    lines = (re.split(r" {2,}", line.strip(), maxsplit=1) for line in out.splitlines())
    return {line[0]: " ".join(line[1].split()) for line in lines if len(line) == 2}


def test_with_no_model(cli, save):
    result = cli("inspect", save("a.jsonl", ROWS), "--max_seq_len", 13, "--max_target_len", 5)
    assert (result.status, result.err) == (0, "")
    assert (
        figures(result.out).items()
        >= {
            "rows": "5",
            "no source": "1 (20.0%), first on line 4",
            "no title": "1 (20.0%), first on line 5",
            "repeated rows": "1 (20.0%)",
            "other near-copies": "1 (20.0%)",
            "source characters": "5 6 8 8 8",
            "sources cut": "25.0% at --max_seq_len 13, which leaves them 6 tokens",
            "titles cut": "66.7% at --max_target_len 5",
            "suggested flags": "--max_seq_len 16 --max_target_len 6 --max_dec_len 9 --min_dec_len 2",
        }.items()
    )
    assert "Give --model_name_or_path" in result.out


def test_score_to_beat(cli, save):
    out = cli("inspect", save("a.jsonl", [("新桥今日通车了吗", "新桥通车")])).out
    assert figures(out)["score to beat"] == "ROUGE-1/2/L 80.0 / 50.0 / 80.0 (first 6 characters)"


def test_shared_rows(cli, save):
    train, dev = save("train.jsonl", ROWS), save("dev.jsonl", [("新桥今日通车。", "题"), ("港口再创新高", "题")])
    assert f"rows of {dev} also in {train}: 1 (50.0%)" in cli("inspect", train, dev).out


@pytest.mark.parametrize(("row", "label"), [(("新桥通车", ""), "no title"), (("", "题"), "no source")])
def test_a_file_with_one_side_only(cli, save, row, label):
    found = figures(cli("inspect", save("a.jsonl", [row])).out)
    assert found[label].startswith("1 (100.0%)") and "score to beat" not in found


def test_a_vocabulary_shows_unknown_characters(cli, save, tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"新桥今日通车，！味馆开业"]
    (tmp_path / "vocab.txt").write_text("\n".join(tokens) + "\n", "utf-8")
    found = figures(cli("inspect", save("a.jsonl", ROWS), "--model_name_or_path", tmp_path).out)
    assert (found["unknown, sources"], found["unknown, titles"]) == ("in 25.0%: 鱻 ×1", "none")


def test_a_missing_model_only_warns(cli, save, tmp_path):
    result = cli("inspect", save("a.jsonl", ROWS), "--model_name_or_path", tmp_path / "absent")
    assert (result.status, figures(result.out)["rows"]) == (0, "5")
    assert "without its vocabulary" in result.err


def test_what_would_spoil_training_is_pointed_out(cli, save):
    result = cli("inspect", save("a.jsonl", [("<p>通车</p>", "新桥今日通车，市民出行更便捷【快讯】")] * 3))
    assert figures(result.out)["sources cleaned"].startswith("3 (100.0%)")
    assert "--source_field title --target_field content" in result.err


def test_parallel_files_are_one_set(cli, tmp_path):
    (tmp_path / "a.src").write_text("新桥今日通车\n", "utf-8")
    (tmp_path / "a.tgt").write_text("通车\n", "utf-8")
    alone = cli("inspect", "a.src").out
    assert figures(alone)["no title"] == "0"
    assert cli("inspect", "a.src", "a.tgt").out == alone


def test_a_missing_file(cli, tmp_path):
    result = cli("inspect", tmp_path / "absent.csv")
    assert (result.status, result.out) == (2, "")
    assert "absent.csv" in result.err
