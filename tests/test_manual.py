"""The manual is true: its commands run as written, on a tiny model, and its links, flags and quotations exist."""

import asyncio
import io
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import httpx
import pytest
from openpyxl import Workbook, load_workbook

from tests.tiny import ROOT, SAVED, TRAIN, rows_of, write_rows
from unimo_sum.cli import COMMANDS, command_module, flags
from unimo_sum.metrics.wording import PHRASES
from unimo_sum.model import locate
from unimo_sum.prediction.row_warnings import WORDS
from unimo_sum.recipes import is_recipe, read_config
from unimo_sum.serving import server
from unimo_sum.settings import names

TWINS = {
    "README.md": "README.zh.md",
    "docs/your-data.md": "docs/your-data.zh.md",
    "docs/prediction.md": "docs/prediction.zh.md",
}
GUIDES = [*TWINS, "docs/training.md"]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SETTING_UP = [["python3", "-m", "venv", ".venv"], ["source", ".venv/bin/activate"], ["pip", "install", ".[cpu]"]]
LAUNCHER = ["python", "-m", "paddle.distributed.launch"]
OTHER_PROGRAMS_FLAGS = {"gpus", "nproc_per_node", "nnodes", "master", "logdir"}  # the launcher's and VisualDL's


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return FENCE.sub("", read(page))


def steps_of(page):
    """What a page has its reader run, in order: the words of a shell command, or the text of a Python block."""
    steps = []
    for language, code in FENCE.findall(read(page)):
        if language == "python":
            steps.append(code)
        elif language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            steps += filter(None, (shlex.split(line, comments=True) for line in lines))
    return steps


def write_workbook(path, header, rows):
    book = Workbook()
    for row in [header, *rows]:
        book.active.append(row)
    book.create_sheet("统计")["A1"] = "=1+1"
    book.save(path)


@pytest.fixture
def files():
    """The files that the manual speaks of, as a newsroom would export them."""
    rows = rows_of(TRAIN)[:40]
    pairs = [[f"<p>{row['content'][:40]}</p>", row["title"][:8]] for row in rows]
    for name, part in {"train": pairs[:20], "more": pairs[20:36], "dev": pairs[36:]}.items():
        write_workbook(f"{name}.xlsx", ["正文", "标题"], part)
        write_rows(Path(f"{name}.jsonl"), [{"content": content, "title": title} for content, title in part])
    write_workbook("new.xlsx", ["正文"], [pair[:1] for pair in pairs[36:]])
    shutil.copy("more.xlsx", "week.xlsx")
    write_workbook("articles.xlsx", ["正文"], [pair[:1] for pair in pairs[:24]])
    Path("reports").mkdir()
    Path("reports/bridge.txt").write_text("".join(row["content"] for row in rows[:3]), encoding="utf-8")
    write_rows(Path("articles.jsonl"), [{"content": row["content"]} for row in rows[36:]])
    Path("articles.txt").write_text("".join(row["content"] + "\n" for row in rows[36:]), encoding="utf-8")


@pytest.fixture
def served(monkeypatch):
    """In place of listening for ever, `serve` is asked for its page once. These are the statuses."""
    statuses = []

    def ask_once(app, _grace_seconds):
        request = httpx.Request("GET", "http://127.0.0.1:8000/")  # handed to the app, with no connection
        statuses.append(asyncio.run(httpx.ASGITransport(app).handle_async_request(request)).status_code)
        return SimpleNamespace(run=lambda _: None)

    monkeypatch.setattr(server, "http_server", ask_once)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    return statuses


@pytest.fixture
def follow(cli, files, served, base_folder, monkeypatch, request):
    """Do what a page says, and return what each command printed. Training starts from a tiny model, for two steps."""

    def tiny_model(name, *_):
        family = next((family for family in ("qwen3", "bart", "t5") if family in name.lower()), None)
        return SAVED / family if family else base_folder

    for hub in ("from_hugging_face", "from_baidu"):
        monkeypatch.setattr(locate, hub, tiny_model)

    def command(name, *argv):
        argv = list(argv)
        redirects = {}
        while argv[-2:-1] in (["<"], [">"]):
            *argv, sign, redirects[sign] = argv
        if "<" in redirects:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(redirects["<"]).read_bytes())))
        if "--teacher" in argv:  # one that can write
            argv[argv.index("--teacher") + 1] = request.getfixturevalue("slot_folder")
        if name == "train":
            argv += ["--max_steps", 2]
        result = cli(name, *argv, *(["--port", 0] if name == "serve" else []))
        assert result.status == 0, f"{name} {argv}: {result.err}"
        if ">" in redirects:
            Path(redirects[">"]).write_text(result.out, encoding="utf-8")
        return result

    def run(page):
        results = []
        for step in steps_of(page):
            match step:
                case str() if re.search(r"^(import|from) (?!unimo_sum)", step, re.MULTILINE):
                    compile(step, page, "exec")  # it needs another library, so only its syntax is checked
                case str():
                    exec(step, {})
                case ["unimo-sum", *argv]:
                    results.append(command(*argv))
                case ["python", "train.py" | "predict.py" as script, *argv]:
                    results.append(command(script.removesuffix(".py"), *argv))
                case ["make", target]:
                    assert f"\n{target}:" in read("Makefile")
                case _ if step[:3] == LAUNCHER:  # tests/training/test_ranks.py launches for real
                    given = flags.parse("train", "", command_module("train").SETTINGS, after("train.py", step))
                    assert is_recipe(given["config"])
                    assert read_config(given["config"])["do_train"]
                case _:
                    assert step in SETTING_UP, f"{page} has a command that this test cannot run"
        return results

    return run


def after(word, words):
    return words[words.index(word) + 1 :]


def assert_the_workbook_came_back():
    before, book = load_workbook("new.xlsx"), load_workbook("titled.xlsx")
    header, *rows = book.active.values
    assert {"prediction", "candidate_2", "candidate_3", "warnings"} < set(header)
    assert [row[:1] for row in book.active.values] == list(before.active.values)
    assert all(row[header.index("prediction")] for row in rows)
    assert book["统计"]["A1"].value == "=1+1"


def test_the_readme_leads_from_a_workbook_to_a_verdict_and_headlines(follow, served):
    training, *_ = follow("README.md")
    assert re.search(r"\nThe summaries are .* copying the opening", training.err)
    assert_the_workbook_came_back()
    assert served == [200]


def test_the_guide_to_your_own_data(follow):
    *_, training_on = follow("docs/your-data.md")
    assert "照抄开头" in Path("report.html").read_text(encoding="utf-8")
    assert "the one that it started from" in training_on.err


def test_the_guide_to_prediction(follow, base_folder):
    for name in ("checkpoints/model_best", "M"):
        shutil.copytree(base_folder, name)
    results = follow("docs/prediction.md")
    assert_the_workbook_came_back()
    assert len(Path("titles.txt").read_text(encoding="utf-8").splitlines()) == 4
    (steered,) = (result.out.strip() for result in results if result.out.startswith("快讯："))
    assert "停课" in steered
    assert len(steered) <= 18


def test_the_training_reference(follow):
    follow("docs/training.md")
    section = read("docs/training.md").partition("## What is in")[2].partition("\n#")[0]
    listed = re.findall(r"`([\w.]+)/?`", " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE)))
    assert {name.replace("STEP", "2") for name in listed} == {path.name for path in Path("checkpoints").iterdir()}


@pytest.mark.parametrize(("english", "chinese"), TWINS.items())
def test_a_chinese_page_has_only_commands_that_are_run_above(english, chinese):
    run = [*steps_of(english), *steps_of("README.md")]
    assert steps_of(chinese)
    assert [step for step in steps_of(chinese) if step not in run] == []


@pytest.mark.parametrize("page", [*GUIDES, *TWINS.values()])
def test_flags_in_the_text_exist(page):
    known = {name for command in COMMANDS for group in command_module(command).SETTINGS for name in names(group)}
    assert set(re.findall(r"[` ]--(\w+)", prose(page))) - known - {"config", "help"} - OTHER_PROGRAMS_FLAGS == set()


def test_the_guides_quote_every_warning():
    english, chinese = read("docs/prediction.md"), read("docs/prediction.zh.md")
    for phrase, words in WORDS.items():
        assert f"`{phrase}" in english
        assert f"`{words.chinese}`" in chinese


@pytest.mark.parametrize("page", ["README.zh.md", "docs/your-data.md"])
@pytest.mark.parametrize("verdict", ["better", "level", "worse"])
def test_every_verdict_is_explained(page, verdict):
    assert f"`{PHRASES[verdict][0].removeprefix('The summaries are ')}`" in read(page)


def anchors_of(page):
    """Its headings as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links():
    """Each file and a link in it, from the root: the pages' own, and those that code and messages name."""
    for page in [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            yield page, page.parent / (page.name + link if link.startswith("#") else link)
    code = [path for path in ROOT.glob("unimo_sum/**/*") if path.suffix in {".py", ".yaml", ".html", ".js"}]
    for file in [*code, ROOT / "Dockerfile", ROOT / "Makefile"]:
        yield from ((file, ROOT / link) for link in re.findall(r"docs/[\w.-]+\.md(?:#[\w-]+)?", read(file)))


def resolves(link):
    path, _, anchor = unquote(str(link.relative_to(ROOT))).partition("#")
    return (ROOT / path).exists() and (not anchor or anchor in anchors_of(path))


def test_links_and_their_anchors_resolve():
    assert [f"{file.name}: {link.name}" for file, link in links() if not resolves(link)] == []
    assert resolves(ROOT / "docs/scores.md#json")
    assert not any(resolves(ROOT / link) for link in ("docs/scores.md#no-such-heading", "docs/no-such-page.md"))


def test_every_page_is_linked_from_another():
    targets = ((file, Path(str(link).partition("#")[0]).resolve()) for file, link in links())
    linked = {page for file, page in targets if page != file.resolve()}
    assert [page.name for page in ROOT.glob("docs/*.md") if page.resolve() not in linked] == []
