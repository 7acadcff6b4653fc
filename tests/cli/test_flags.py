import logging
import re
import traceback
from pathlib import Path

import pytest

import unimo_sum
from unimo_sum.cli import COMMANDS, command_module, main
from unimo_sum.cli.flags import POSITIONAL
from unimo_sum.errors import UserError
from unimo_sum.recipes import read_config
from unimo_sum.runtime.log import log_to_stderr, shows_progress
from unimo_sum.settings import names

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.fixture
def help_of(capsys):
    def show(*argv):
        with pytest.raises(SystemExit, match="0"):
            main(argv)
        return capsys.readouterr().out

    return show


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_few_flags_and_help_all_has_every_one(help_of, command):
    short, whole = help_of(command, "--help"), help_of(command, "--help-all")
    assert re.search(rf"^(unimo-sum {command}|python .*{command}.py) \S", short, re.MULTILINE)
    assert len(set(re.findall(r"--[\w-]+", short))) <= 30
    groups = command_module(command).SETTINGS
    declared = {name for group in groups for name in names(group)} - POSITIONAL
    assert set(re.findall(r"^  --(\w+) ", whole, re.MULTILINE)) == declared | {"config"}


def test_a_default_that_the_model_decides_is_not_shown_as_a_number(help_of):
    flags = dict(entry.split(maxsplit=1) for entry in help_of("predict", "--help-all").split("\n  --")[1:])
    for name in ("num_beams", "max_dec_len", "max_seq_len", "length_penalty"):
        assert not re.search(r"default:\s+\d", flags[name])
    assert re.search(r"default:\s+1\)", flags["seed"])


def test_dir_lists_the_public_names():
    assert set(dir(unimo_sum)) == {*unimo_sum.__all__, "__version__"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LAUGHS, "See line 2"),
        ("keywords: [&a [x, x], [*a, *a]]", "not a config file"),
        ("a: &a [*a]", "not a config file"),
        ("[" * 100_000, "not a config file"),
        ("seed: " + "{" * 100_000, "not a config file"),
        ("- " * 100_000, "not a config file"),
        ("seed: 1\n" * 100_000, "250,000 bytes"),
        ('{"format_version": 2, "settings": {"num_beams": 4}}', "not a config file"),
        ("seed: " + "9" * 5000, "not valid YAML"),
        ("prefix: 2024-13-45", "not valid YAML"),
        ("seed: !!bool maybe", "not valid YAML"),
        ("just words", "not a config file"),
    ],
    ids=range(12),
)
def test_a_file_that_is_no_config_gets_one_line(cli, content, message):
    Path("bad.yaml").write_text(content)
    done = cli("evaluate", "--config", "bad.yaml")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err


def test_a_value_may_be_named_and_used_again():
    Path("mine.yaml").write_text("keywords: &words [a, b]\nbanned-words: *words\n")
    assert read_config("mine.yaml") == {"keywords": ["a", "b"], "banned_words": ["a", "b"]}


@pytest.mark.parametrize(
    "line",
    [
        *(f"api_key: {value}" for value in ('"sesame', "*sesame", "!sesame x", "@sesame", "sesame: x", "[sesame]")),
        "api_key: !!int sesame",
        "api_key:sesame",
        "api_key=sesame: x",
    ],
)
def test_an_error_in_a_config_never_shows_the_key(cli, line):
    Path("mine.yaml").write_text(f"port: 0\n{line}\n")
    done = cli("serve", "--config", "mine.yaml")
    assert (done.status, "sesame" in done.err) == (2, False)
    try:
        read_config("mine.yaml")
    except UserError as error:
        assert "sesame" not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize("login", ["http://me:sesame", "https://sesame", "http://me:s@/sesame", "me:sesame"])
def test_no_error_or_log_line_shows_the_password_of_an_address(capsys, login):
    message = f"Could not reach {login}@mirror.test/hub today. \x1b[2J"
    with log_to_stderr():
        logging.getLogger("unimo_sum.any").warning(message)
    printed = capsys.readouterr().err
    assert "sesame" not in printed + str(UserError(message))
    assert printed.endswith("***@mirror.test/hub today. \\x1b[2J\n")


@pytest.mark.parametrize("text", ["https://blog.test/@desk", "http://blog.test:80/@desk", "Mail: desk@blog.test"])
def test_an_address_without_a_password_is_left_alone(text):
    assert str(UserError(text)) == text


def test_a_program_with_a_handler_of_its_own_gets_no_progress_bar(monkeypatch):
    with log_to_stderr():
        assert shows_progress()
    monkeypatch.setattr(logging.getLogger("unimo_sum"), "handlers", [logging.NullHandler()])
    with log_to_stderr():
        assert not shows_progress()
