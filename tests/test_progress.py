import io
import logging
import sys

from unimo_sum.runtime import progress
from unimo_sum.runtime.log import log_to_stderr


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_long_pass_gives_lines_and_a_short_one_none(monkeypatch, capsys):
    with log_to_stderr():
        assert list(progress.with_progress("Reading", "ab")) == ["a", "b"]
        assert capsys.readouterr().err == ""
        monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 1e-9)
        list(progress.with_progress("Reading", "ab", total=2000))
    assert capsys.readouterr().err == "Reading: 1 of 2,000\nReading: 2 of 2,000\n"


def test_on_a_terminal_messages_go_above_the_bars(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with log_to_stderr(), progress.show_progress("Outer", 2):
        for _ in progress.with_progress("Inner", "ab"):
            logging.getLogger("unimo_sum").info("a message")
    assert sys.stderr is terminal
    assert "Inner: 2" in terminal.getvalue() and terminal.getvalue().count("a message\n") == 2
