import errno
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT
from unimo_sum import UserError
from unimo_sum.runtime.atomic import atomic_path, claim_output, is_within, refuse_existing, replace_all

KILLED_WHILE_WRITING = """
import os, sys
from pathlib import Path
from unimo_sum.runtime.atomic import atomic_path, claim_output
with claim_output("", sys.argv[1]), atomic_path(Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_a_lock_dies_with_its_process_whose_leftovers_alone_are_removed():
    first, second = (Path("x" * 60 + end) for end in "12")
    command = [sys.executable, "-c", KILLED_WHILE_WRITING, first]
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}).returncode == -signal.SIGKILL
    with claim_output("", second), atomic_path(second) as scratch:
        scratch.write_text("second")
        with claim_output("", first), atomic_path(first) as other:
            other.write_text("first")
    assert {path: path.read_text() for path in Path().iterdir()} == {first: "first", second: "second"}


def test_a_refused_run_leaves_the_lock_and_a_failed_one_leaves_no_folder():
    with claim_output("--out", "new/folder/file"):
        for _ in range(2):
            with pytest.raises(UserError, match="give another --out"), claim_output("--out", "new/../new/folder/file"):
                pass
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("make", "mode"), [(Path.touch, 0o600), (Path.touch, 0o444), (Path.mkdir, 0o750)])
def test_a_replacement_keeps_the_mode_and_the_link(make, mode):
    make(Path("old"))
    Path("old").chmod(mode)
    Path("link").symlink_to("old")
    before = Path("old").stat()
    with atomic_path(Path("link")) as scratch:
        make(scratch)
    after = Path("old").stat()
    assert (stat.S_IMODE(after.st_mode), Path("link").is_symlink()) == (mode, True)
    assert after.st_ino != before.st_ino


def test_a_failed_replacement_puts_the_old_back():
    old = [Path("a"), Path("b")]
    for path in old:
        path.mkdir()
    with pytest.raises(FileNotFoundError):
        replace_all(old, Path("missing"), Path("a"))
    assert sorted(Path().iterdir()) == old


@pytest.mark.parametrize(
    ("path", "within"),
    [("run", True), ("~/run/a/new", True), ("link/x", True), ("link/../..", False), ("run2", False), ("~no", False)],
)
def test_is_within(tmp_path, monkeypatch, path, within):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("run/a").mkdir(parents=True)
    Path("link").symlink_to("run/a")
    assert is_within(path, "run") == within


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_an_output_is_claimed_where_the_file_system_has_no_locks(monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)
    with claim_output("--out", "file"), pytest.raises(UserError, match=r"\.held"), claim_output("--out", "file"):
        pass
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(("platform", "is_private"), [("linux", True), ("win32", False)])
def test_on_windows_a_new_file_is_made_in_a_folder_that_inherits_its_rights(monkeypatch, platform, is_private):
    monkeypatch.setattr("sys.platform", platform)
    with atomic_path(Path("file")) as scratch:
        scratch.touch()
        assert (stat.S_IMODE(scratch.parent.stat().st_mode) == 0o700) == is_private


def test_only_a_file_with_something_in_it_needs_overwrite():
    Path("empty").touch()
    Path("full").write_text("work")
    for output in ("new", "empty", "-", os.devnull):
        refuse_existing("--out", output, overwrite=False)
    refuse_existing("--out", "full", overwrite=True)
    with pytest.raises(UserError, match="--overwrite"):
        refuse_existing("--out", "full", overwrite=False)
