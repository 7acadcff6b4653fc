"""`save_dir`: which checkpoints it holds, whose they are, and which to keep."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unimo_sum.errors import UserError
from unimo_sum.model.folder import read_versioned
from unimo_sum.runtime.atomic import atomic_path, remove_folder, remove_leftovers
from unimo_sum.settings import RunSettings

STATE_FILE, OPTIMIZER_FILE = "training_state.json", "optimizer.safetensors"
BEST, METRICS, CURVE, VISUALDL = "model_best", "metrics.jsonl", "curve.png", "visualdl"


@dataclass
class State:
    """All that a run needs to go on, besides its weights and its optimizer's moments."""

    identity: dict[str, Any]  # the data and the settings that decide the weights
    total_steps: int
    timed: bool = False  # whether --max_minutes has been turned into total_steps
    uncut_steps: int = 0  # total_steps before that
    step: int = 0
    epoch: int = 0
    step_in_epoch: int = 0
    evaluation_due: bool = False
    cleaned: bool = True  # whether its rows are read without their markup, which version 1 kept
    scores: list[tuple[int, float]] = field(default_factory=list)  # step and ROUGE-L of each evaluation

    @property
    def best_step(self) -> int | None:
        return max(self.scores, key=lambda entry: entry[1])[0] if self.scores else None

    @property
    def evaluations_since_best(self) -> int:
        return sum(step > (self.best_step or 0) for step, _ in self.scores)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def checkpoint(self, step: int) -> Path:
        return self.path / f"model_{step}"

    def steps(self) -> list[int]:
        found = (re.fullmatch(r"model_([1-9]\d*|0)", child.name) for child in self.path.glob("model_*/"))
        return sorted(int(match[1]) for match in found if match)

    def to_resume(self, run: RunSettings, model: str) -> Path | None:
        """The checkpoint to go on from, if any. Refuses to mix two runs in one folder."""
        if run.resume and run.overwrite:
            raise UserError("Give --resume or --overwrite, not both.")
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"--save_dir {self.path} is a file. Give a folder.")
        saved = [*map(self.checkpoint, self.steps()), *self.path.glob(BEST)]
        if run.overwrite and Path(model).resolve() in [folder.resolve() for folder in saved]:
            raise UserError(f"--overwrite would delete {model}, which this run starts from. Give another --save_dir.")
        if run.overwrite or not saved:
            return None
        if not run.resume:
            raise UserError(
                f"{self.path} holds the checkpoints of another run. "
                "Add --resume to go on with it or --overwrite to delete it, or give another --save_dir."
            )
        whole = [folder for folder in saved if (folder / STATE_FILE).is_file() and (folder / OPTIMIZER_FILE).is_file()]
        if not whole:
            raise UserError(
                f"No checkpoint in {self.path} has training state. Give one as --model_name_or_path, "
                "with another --save_dir, to train on from its weights."
            )
        return whole[-1]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another run is training into {self.path}. Give another --save_dir.") from None
        with lock:
            remove_leftovers(self.path)
            yield

    def clear(self) -> None:
        for folder in [*map(self.checkpoint, self.steps()), *self.path.glob(BEST), *self.path.glob(VISUALDL)]:
            remove_folder(folder)
        (self.path / CURVE).unlink(missing_ok=True)

    def keep_as_best(self, step: int) -> None:
        with atomic_path(self.path / BEST) as scratch:
            shutil.copytree(self.checkpoint(step), scratch, ignore=shutil.ignore_patterns(STATE_FILE, OPTIMIZER_FILE))

    def prune(self, limit: int | None, best_step: int | None) -> None:
        for step in self.steps()[:-limit] if limit else ():
            if step != best_step:
                remove_folder(self.checkpoint(step))


def read_state(checkpoint: Path) -> State:
    return State(**{"cleaned": False} | read_versioned(checkpoint / STATE_FILE))


def check_same_run(checkpoint: Path, state: State, identity: dict[str, Any]) -> None:
    """Refuse to resume with other rows or settings. Those that a later release added are not compared."""
    changes = [
        name if name.endswith("rows") else f"{name} (was {value})"
        for name, value in state.identity.items()
        if identity[name] != value
    ]
    if changes:
        raise UserError(
            f"Cannot resume {checkpoint}, since these have changed: {', '.join(changes)}.\n"
            "Repeat that run's command with --resume, or start afresh with --overwrite or another --save_dir."
        )
