"""`train --teacher`, with a stand-in on loopback and with a tiny model as the teacher."""

import json
import shutil
from pathlib import Path

import pytest

from tests.stand_in import MODEL, error, standing_in, title_of
from tests.tiny import SAVED, rows_of, short_rows, write_rows
from tests.training.runs import tensors_of, words
from unimo_sum import Summarizer, UserError, train
from unimo_sum.endpoint.address import KEY_VARIABLE
from unimo_sum.model.folder import write_settings
from unimo_sum.settings import DecodingSettings, LengthSettings, RuntimeSettings
from unimo_sum.teaching.teacher import Teacher
from unimo_sum.text.instructions import BY_DELETION
from unimo_sum.training.preparation import Request, prepare

ARTICLES = [f"{row['content'][:8]}，{row['content'][8:]}" for row in short_rows(24)]
NOTEBOOK = Path("run/teacher.jsonl")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "sesame")
    with standing_in(key="sesame") as server:
        yield server


@pytest.fixture
def prepared(server, base_folder):
    """The run as it stands before its first step."""

    def run(rows, **more):
        Path("run").mkdir(exist_ok=True)
        flags = {"model_name_or_path": str(base_folder), "save_dir": "run", "do_eval": False}
        flags |= {"teacher": MODEL, "endpoint": server.url}
        return prepare(Request(iter(rows), None, flags | more, {}, {}), None)

    return run


def untitled(articles):
    return [{"content": article} for article in articles]


def titles_of(pairs):
    return {pairs[row]["content"]: pairs[row]["title"] for row in range(len(pairs))}


def test_the_teacher_titles_rows_without_one_and_with_a_loose_one_and_bad_replies_are_counted(prepared, server, caplog):
    real = [{"content": article, "title": article[2:7]} for article in ARTICLES[:4]]
    loose = [{"content": ARTICLES[4], "title": "xyz"}]
    bad = [ARTICLES[5] + word for word in ("REFUSE", "DECLINE", "INVENT", "CUT", "CRASH")]
    run = prepared([*real, *loose, *untitled([*ARTICLES[6:9], ARTICLES[6], *bad])], min_overlap=0.5)
    taught = {article: title_of(article) for article in [ARTICLES[4], *ARTICLES[6:9]]}
    assert titles_of(run.pairs) == {row["content"]: row["title"] for row in real} | taught
    assert sorted(article for article in server.articles if "CRASH" not in article) == sorted([*taught, *bad[:-1]])
    counts = "refused: 2, number not in the article: 1, reply cut off: 1, no reply: 1"
    assert f"Left out 5 of the teacher's 9 titles ({counts})" in caplog.text
    assert {row["content"] for row in rows_of(NOTEBOOK)} == {*taught, *bad[:-1]}, "a row with no reply is asked again"


def test_a_stopped_run_asks_only_for_what_it_has_not_kept(prepared, server):
    prepared(untitled(ARTICLES[:20]))
    lines = NOTEBOOK.read_bytes().splitlines(keepends=True)
    NOTEBOOK.write_bytes(b"".join(lines[:12]) + lines[12][:31])  # as a kill leaves it, in the middle of a character
    kept = {json.loads(line)["content"] for line in lines[:12]}
    server.requests.clear()
    assert titles_of(prepared(untitled(ARTICLES)).pairs) == {article: title_of(article) for article in ARTICLES}
    assert sorted(server.articles) == sorted({*ARTICLES} - kept)
    assert sorted(row["content"] for row in rows_of(NOTEBOOK)) == sorted(ARTICLES)


def test_another_instruction_is_noticed_and_the_earlier_replies_stay(prepared, server, caplog):
    for instruction, requests in ((None, 3), ("起个短标题。", 6), (None, 6)):
        run = prepared(untitled(ARTICLES[:3]), instruction=instruction)
        assert len(server.requests) == requests
        assert (run.settings.decoding.instruction, run.settings_to_repeat["instruction"]) == (None, instruction)
    assert server.requests[-1]["messages"][0]["content"].startswith("起个短标题。\n\n")
    assert "has 3 replies from another instruction" in caplog.text


@pytest.mark.parametrize(
    ("articles", "flags", "by_deletion"),
    [
        (ARTICLES[:3], {"copy_head": True}, True),
        (ARTICLES[:3], {}, False),
        (ARTICLES[:3], {"copy_head": True, "instruction": "起个短标题。"}, False),
        (ARTICLES[:3], {"copy_head": True, "max_chars": 12}, False),
        (["The ferry is back，and it runs twice a day."], {"copy_head": True}, False),
    ],
)
def test_a_student_that_copies_gets_chinese_titles_made_by_deletion(prepared, server, articles, flags, by_deletion):
    prepared(untitled(articles), **flags)
    assert {each["messages"][0]["content"].startswith(BY_DELETION) for each in server.requests} == {by_deletion}


def test_of_local_teachers_only_an_untuned_chat_model_is_asked_for_those(slot_folder):
    def instruction(folder):
        teacher = Teacher(str(folder), None, {}, RuntimeSettings(), NOTEBOOK, student_copies=True)
        return teacher.plan_for(ARTICLES).decoding.instruction

    tuned = Path(shutil.copytree(SAVED / "qwen3", "tuned"))
    write_settings(tuned, LengthSettings(64, 8), DecodingSettings(max_dec_len=8), summarizes=True)
    assert instruction(SAVED / "qwen3") == BY_DELETION
    assert [instruction(folder) for folder in (tuned, SAVED / "bart", slot_folder)] == [None] * 3


def test_a_teacher_whose_first_replies_are_useless_is_not_asked_for_the_rest(prepared, server):
    with pytest.raises(UserError, match=r"None of the first 16 replies .* the other 8"):
        prepared(untitled(article + "REFUSE" for article in ARTICLES))
    assert len(server.requests) == 16


@pytest.mark.parametrize(
    ("flags", "cause"),
    [({"teacher": None}, "Name it as --teacher"), ({"tasks": ["title"]}, "--tasks"), ({"teacher": "big"}, "404")],
)
def test_a_mistake_is_named_and_nothing_is_kept(prepared, flags, cause):
    with pytest.raises(UserError, match=cause):
        prepared(untitled(ARTICLES[:2]), **flags)
    assert not (NOTEBOOK.exists() and NOTEBOOK.read_bytes())


def test_a_users_own_file_of_that_name_is_left_alone(prepared):
    Path("run").mkdir()
    before = write_rows(NOTEBOOK, short_rows(2)).read_bytes()
    with pytest.raises(UserError, match="line 1: this is not a teacher's reply"):
        prepared(untitled(ARTICLES))
    assert NOTEBOOK.read_bytes() == before


def test_a_run_from_end_to_end_then_resumed_and_overwritten(cli, server, base_folder):
    rows = [{"content": article, "title": article[1:7] * (row % 2)} for row, article in enumerate(ARTICLES)]
    flags = f"train --teacher {MODEL} --endpoint {server.url} --save_dir run --eval_fraction 0.3 --max_steps 2"
    flags += " --save_steps 1 --batch_size 4 --num_beams 1 --threads 1 --train_file"
    command = words(flags, write_rows(Path("rows.jsonl"), rows), "--model_name_or_path", base_folder)
    result = cli(*command)
    assert result.status == 0, result.err
    for said in ("Its first replies", "for the 12 of 24 rows that have none", "tokens in", "How alike they write"):
        assert said in result.err
    assert "Against the real titles" in result.err
    assert "Titles a second: the student" in result.err
    card = Path("run/model_best/README.md").read_text(encoding="utf-8")
    assert f"Teacher: {MODEL}, at an endpoint." in card.replace("\\", "")
    assert "training titles are model-written" in card
    assert not [file for file in Path("run").rglob("*") if file.is_file() and b"sesame" in file.read_bytes()]

    weights, server.next_answers = tensors_of("run/model_2"), [error(401, "Asked again.")] * 50
    Path("run/model_2").rename("first")
    assert [cli(*command, flag).status for flag in ("--resume", "--overwrite")] == [0, 0]
    assert (tensors_of("run/model_2"), len(server.next_answers)) == (weights, 50)
    assert "the teacher's rows" in cli(*command, "--resume", "--instruction", "另一个").err


def test_a_local_teacher_is_known_by_its_weights(base_folder, copying_folder, slot_folder):
    articles, link = ARTICLES[:6], Path("teacher")
    for folder in (copying_folder, slot_folder):
        link.unlink(missing_ok=True)
        link.symlink_to(folder)
        flags = {"save_dir": "run", "max_steps": 1, "do_eval": False, "overwrite": True, "threads": 1}
        train(untitled(articles), model_name_or_path=base_folder, teacher=link, **flags)
        written = {row["content"]: row["title"] or row["reply"] for row in rows_of(NOTEBOOK)[-6:]}
        summaries = Summarizer.from_pretrained(folder).summarize(articles)
        assert written == {article: summary.text for article, summary in zip(articles, summaries, strict=True)}
    assert len(rows_of(NOTEBOOK)) == 12
