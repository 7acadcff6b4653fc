"""Files and folders that appear whole or not at all."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unimo_sum.errors import UserError

STAGING_PREFIX = ".partial-"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path to make a file or folder at; it replaces `path` if the block succeeds."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        yield path  # a device or a pipe, such as /dev/null, must not be replaced
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{STAGING_PREFIX}{path.name[:40]}-", dir=path.parent) as staging:
        scratch = Path(staging, path.name)
        yield scratch
        for written in scratch.rglob("*") if scratch.is_dir() else [scratch]:
            if written.is_file():
                with written.open("r+b") as file:
                    os.fsync(file.fileno())
        if scratch.is_dir() and path.is_dir():
            # A rename cannot replace a folder that has files in it.
            path.rename(Path(staging, f"old-{path.name}"))
        scratch.replace(path)


def remove_folder(path: Path) -> None:
    """Remove a folder without ever leaving half of it under its name."""
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=path.parent) as staging:
        path.rename(Path(staging, path.name))


def remove_leftovers(folder: Path, name: str = "") -> None:
    """Remove what killed writers left of one file, or of all. No other process may be writing them."""
    for staging in folder.glob(glob.escape(STAGING_PREFIX + (name and f"{name[:40]}-")) + "*"):
        shutil.rmtree(staging)


def check_output(flag: str, output: str, inputs: Iterable[str | None]) -> None:
    """Refuse an output file that is one of the inputs, or a folder, before any work is done."""
    path = Path(output)
    if path.is_dir():
        raise UserError(f"{flag} {output} is a folder. Give a file name.")
    if path.exists() and any(name and Path(name).exists() and path.samefile(name) for name in inputs):
        raise UserError(f"{flag} {output} is an input file, which would be overwritten. Give another name.")
