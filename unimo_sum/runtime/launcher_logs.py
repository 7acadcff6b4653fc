"""paddle.distributed.launch copies the whole environment, with any key or token in it, into its log folder."""

import os
from contextlib import suppress
from pathlib import Path

POD_LOG_START = b"environ("


def hide_environment() -> None:
    """Make those copies, of this launch and of earlier ones, readable by their owner alone."""
    if "PADDLE_TRAINER_ID" not in os.environ or "PADDLE_LOG_DIR" not in os.environ:
        return
    # The folder itself may be the user's own or a shared one, so it is left as it is.
    for file in Path(os.environ["PADDLE_LOG_DIR"]).glob("*"):
        with suppress(OSError):  # another user's file
            if holds_environment(file):
                file.chmod(0o600)


def holds_environment(file: Path) -> bool:
    if file.suffix == ".log" and file.is_file():
        with file.open("rb") as log:
            return log.read(len(POD_LOG_START)) == POD_LOG_START
    return file.name.startswith(("envlog.", "backup_env."))
