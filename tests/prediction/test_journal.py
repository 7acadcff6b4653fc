from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unimo_sum import Summary, UserError
from unimo_sum.data.records import Record
from unimo_sum.prediction.journal import Journal

RECORDS = [Record(f"第{number}篇", (), {}, number) for number in range(6)]
RESULTS = [(row, Summary(f"题\t{row.number}", -0.5, candidates=("题", "\ud800"))) for row in RECORDS]
JOURNAL = Journal(Path("out.partial"), {"model": "abc", "banned_words": ("a",)})
SCRAPS = st.binary(max_size=4) | st.sampled_from(
    [b"\n", b"\t", b"[" * 5000, b"null\n", b"[[1, {}]]\n", b"7", b"\0" * 9]
)


def run_until(count):
    """All results of a resumed run that stops after so many rows."""
    JOURNAL.check(resume=True)
    windows = [RESULTS[row : row + 2] for row in range(JOURNAL.count(), count, 2)]
    return [*JOURNAL.replay(iter(RECORDS)), *JOURNAL.record(windows)]


def test_a_journal_cut_anywhere_resumes(monkeypatch):
    monkeypatch.setattr("os.fsync", int)
    run_until(4)
    whole = JOURNAL.path.read_bytes()
    for size in range(0, len(whole), 3):
        JOURNAL.path.write_bytes(whole[:size])
        assert JOURNAL.count() == 2 * max(0, whole[:size].count(b"\n") - 1)
        assert run_until(4) == RESULTS[:4]
        assert JOURNAL.path.read_bytes() == whole


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 800), st.integers(0, 30), SCRAPS), min_size=1, max_size=3))
def test_a_damaged_journal_gives_the_right_result_or_a_clear_error(edits):
    JOURNAL.path.unlink(missing_ok=True)
    run_until(4)
    content = bytearray(JOURNAL.path.read_bytes())
    for start, length, scrap in edits:
        content[start : start + length] = scrap
    JOURNAL.path.write_bytes(content)
    try:
        assert run_until(6) == RESULTS
        assert JOURNAL.count() == 6
    except UserError as error:
        assert "Delete out.partial" in str(error)


def test_a_file_of_that_name_is_not_replaced_unasked():
    JOURNAL.path.write_text("notes with no line break")
    with pytest.raises(UserError, match=r"Delete out\.partial"):
        JOURNAL.check(resume=False)


@pytest.mark.parametrize("header", ["[]", "7", "{}", '{"format_version": "1"}', '{"format_version": 99}', "[" * 5000])
def test_a_header_of_another_shape_is_refused(header):
    JOURNAL.path.write_text(header + "\n")
    with pytest.raises(UserError, match=r"damaged|newer"):
        JOURNAL.check(resume=True)


def test_it_resumes_where_text_files_end_their_lines_as_on_windows(monkeypatch):
    real = Path.open

    def as_on_windows(path, mode="r", *_, **__):
        return real(path, mode, newline=None if "b" in mode else "\r\n")

    monkeypatch.setattr(Path, "open", as_on_windows)
    run_until(2)
    assert (JOURNAL.count(), run_until(6), JOURNAL.count()) == (2, RESULTS, 6)
