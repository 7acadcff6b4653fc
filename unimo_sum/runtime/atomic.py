"""All that is written or deleted: one run at a time, whole or not at all, and never over what the run reads."""

import errno
import glob
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from unimo_sum.errors import UserError

STAGING_PREFIX = ".partial-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP)  # as on some NFS mounts


def resolved(path: str | os.PathLike[str]) -> Path:
    """The path without `~`, `..` or links."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111  # Path's raises on a name such as ~draft


def is_within(path: str | Path, outer: str | Path) -> bool:
    """Whether `path` is `outer` or lies under it. The system is asked, as two names may differ only in case."""
    inner, outer = resolved(path), resolved(outer)
    return outer.exists() and any(part.exists() and part.samefile(outer) for part in (inner, *inner.parents))


def is_device(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/null, which can be neither replaced nor read twice."""
    return path.exists() and not (path.is_file() or path.is_dir())


def check_output(flag: str, output: str, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output file that is one of the inputs, or a folder, before any work is done."""
    if resolved(output).is_dir():
        raise UserError(f"{flag} {output} is a folder. Give a file name.")
    if any(name and is_within(name, output) for name in inputs):
        raise UserError(f"{flag} {output} is an input file, which would be overwritten. Give another name.")


def refuse_existing(flag: str, output: str | Path, overwrite: bool, may_overwrite: bool = True) -> None:
    """Refuse to replace a file unasked, before any work is done. Stdout, a device or an empty file may be written."""
    path = resolved(output)
    if not overwrite and str(output) != "-" and path.is_file() and path.stat().st_size:
        cure = "add --overwrite to replace it" if may_overwrite else "move it away"
        raise UserError(f"{flag} {output} exists. Give another name, or {cure}.")


@contextmanager
def claim_folder(folder: Path, refusal: str) -> Iterator[None]:
    """Be the only run that writes in a folder, and clear away what a killed one left."""
    with locked(folder / ".lock", refusal):
        remove_leftovers(folder, STAGING_PREFIX)
        yield


@contextmanager
def claim_output(flag: str, output: str | Path) -> Iterator[None]:
    """Be the only run that writes an output, by whatever path, and clear away what a killed one left."""
    path = resolved(output)
    lock_file = path.with_name(f".{short_name(path)}.lock")
    # Otherwise a half-written file is that of a live writer which takes no claim, as training's evaluation.
    was_killed = lock_file.exists()
    with locked(lock_file, f"Another run is writing {output}. Wait for it, or give another {flag}."):
        if was_killed:
            remove_leftovers(path.parent, staging_prefix(path))
        yield


@contextmanager
def locked(lock_file: Path, refusal: str) -> Iterator[None]:
    """Hold a lock that dies with its process. Neither its file nor a folder made only for it is left behind."""
    from filelock import FileLock, SoftFileLock, Timeout

    with ExitStack() as stack:
        for folder in reversed([folder for folder in lock_file.parents if not folder.exists()]):
            folder.mkdir(exist_ok=True)
            stack.callback(if_possible, folder.rmdir)
        try:
            stack.enter_context(FileLock(lock_file, timeout=0))
        except Timeout:
            raise UserError(refusal) from None
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            try:
                stack.enter_context(SoftFileLock(marker := f"{lock_file}.held", timeout=0))
            except Timeout:
                raise UserError(f"{refusal}\nIf that run was killed, delete {marker}.") from None
        stack.callback(if_possible, lock_file.unlink)  # while it is held, or it might be the next run's
        yield


def if_possible(removal: Callable[[], None]) -> None:
    with suppress(OSError):  # a folder that is not empty; on Windows, an open file, which filelock removes there
        removal()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in the error of a full disk, which by itself names no file or a scratch one."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM and (error.filename is None or STAGING_PREFIX in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path to make a file or folder at; it replaces `path` if the block succeeds, and has its mode."""
    with writing(path):
        if is_device(path):
            yield path
            return
        path = resolved(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with staging_beside(path) as staging:
            scratch = staging / path.name
            yield scratch
            for written in scratch.rglob("*") if scratch.is_dir() else [scratch]:
                if written.is_file():
                    with written.open("r+b") as file:
                        os.fsync(file.fileno())
            if path.exists():
                with suppress(PermissionError):  # a file system without modes, such as FAT
                    shutil.copymode(path, scratch)
            # A rename cannot replace a folder that has files in it.
            replace_all([path] if scratch.is_dir() and path.is_dir() else [], scratch, path)


def replace_all(old: list[Path], new: Path, destination: Path) -> None:
    """Rename `new` to `destination` in place of all of `old`, which lie beside it. If that fails, they are put back."""
    if not old:
        new.replace(destination)
        return
    with staging_beside(destination) as trash, ExitStack() as undo:
        for path in old:
            undo.callback(path.rename(trash / path.name).rename, path)
        new.replace(destination)
        undo.pop_all()


def remove(path: Path) -> None:
    """Remove a file or folder without ever leaving half of it under its name."""
    with staging_beside(path) as trash:
        path.rename(trash / path.name)


@contextmanager
def staging_beside(path: Path) -> Iterator[Path]:
    staging = path.with_name(staging_prefix(path) + secrets.token_hex(4))
    # On Windows a private folder gives its files a private ACL, which they keep when they are moved out.
    staging.mkdir(0o777 if sys.platform == "win32" else 0o700)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def staging_prefix(path: Path) -> str:
    return f"{STAGING_PREFIX}{short_name(path)}-"


def short_name(path: Path) -> str:
    """A name that stands for this file's alone, and leaves room for more within the system's limit."""
    return f"{path.name[:40]}-{zlib.crc32(os.fsencode(path.name)):08x}"


def remove_leftovers(folder: Path, prefix: str) -> None:
    for staging in folder.glob(f"{glob.escape(prefix)}*"):
        shutil.rmtree(staging)
