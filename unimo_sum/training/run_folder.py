"""`save_dir`: which checkpoints it holds, whose they are, and which to keep."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.model.folder import read_versioned
from unimo_sum.runtime.atomic import atomic_path, claim_folder, is_within, remove, replace_all
from unimo_sum.settings import RunSettings

STATE_FILE, OPTIMIZER_FILE = "training_state.json", "optimizer.safetensors"
BEST, METRICS, CURVE, VISUALDL = "model_best", "metrics.jsonl", "curve.png", "visualdl"
RUN_FILE, DEV_SUMMARIES = "run.yaml", "dev_predictions.txt"
OUTPUT_CHECKSUM = ".output.sha256"  # of the --output_path as the run left it
RUN_FILE_HEADING = "# A run of unimo-sum train."
SUCCESSOR = ".next-"  # before the name of a run's first checkpoint, while the run that it overwrites is still there


@dataclass
class State:
    """All that a run needs to go on, besides its weights and its optimizer's moments."""

    identity: dict[str, Any]  # the data and the settings that decide the weights
    total_steps: int = 0
    schedule: list[tuple[int, int]] = field(default_factory=list)  # each total_steps, after the steps done by then
    timed: bool = False  # whether --max_minutes has been turned into total_steps
    uncut_steps: int = 0  # total_steps before that
    planned_steps: int = 0  # total_steps by the first pace, which a later change of pace does not pass
    seconds: float = 0.0  # spent on steps, under --max_minutes
    step: int = 0
    epoch: int = 0
    step_in_epoch: int = 0
    evaluation_due: bool = False
    scores: list[tuple[int, float]] = field(default_factory=list)  # step and ROUGE-L of each evaluation
    dev_losses: list[tuple[int, float]] = field(default_factory=list)
    base_model: str = ""  # the starting model as it was given, with its revision
    base_checksum: str = ""
    base_summarizes: bool = False
    ancestry: list[str] = field(default_factory=list)  # the first base, then each run that led to the starting model

    def set_total_steps(self, total: int) -> None:
        if total != self.total_steps:
            self.total_steps = total
            self.schedule.append((self.step, total))

    @property
    def trains_on(self) -> bool:
        """Whether the starting model came from an earlier run."""
        return len(self.ancestry) > 1

    @property
    def is_cut(self) -> bool:
        """Whether --max_minutes has made the run shorter."""
        return self.total_steps < self.uncut_steps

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

    def models(self) -> list[Path]:
        return [*map(self.checkpoint, self.steps()), *self.path.glob(BEST)]

    def records(self) -> list[Path]:
        names = (METRICS, CURVE, VISUALDL, DEV_SUMMARIES, RUN_FILE)
        return [path for name in names for path in self.path.glob(name)]

    def contents(self) -> list[Path]:
        """All that a run has written here, and --overwrite deletes."""
        return [*self.records(), *self.models()]

    def refuse_users_files(self) -> None:
        """Refuse a folder in which the user's own files have the names of a run's."""
        run_file, theirs = self.path / RUN_FILE, self.records()
        if run_file.is_file() and run_file.read_bytes().startswith(RUN_FILE_HEADING.encode()):
            return
        if any((model / STATE_FILE).is_file() for model in self.models()):
            theirs = [run_file] if run_file.exists() else []
        if theirs:
            raise UserError(f"The run would replace {', '.join(map(str, theirs))}. Give another --save_dir.")

    def is_own(self, output: str) -> bool:
        """Whether the dev summaries may go there unasked: the usual file, or one that is as a run here left it."""
        noted = self.path / OUTPUT_CHECKSUM
        return is_within(output, self.path / DEV_SUMMARIES) or (
            noted.is_file() and noted.read_text() == checksum(output)
        )

    def note_output(self, output: str) -> None:
        if not self.is_own(output) and (written := checksum(output)):
            (self.path / OUTPUT_CHECKSUM).write_text(written)

    def check_kept(self, inputs: Iterable[str | Path]) -> None:
        """Refuse to overwrite a run that holds one of `inputs`, or a file that one of them links to."""
        doomed = self.contents()
        for name in inputs:
            links = [child for child in Path(name).glob("*") if child.is_symlink()]
            if any(is_within(path, old) for path in (name, *links) for old in doomed):
                raise UserError(f"--overwrite would delete {name}, which this run reads. Give another --save_dir.")

    def to_resume(self, run: RunSettings) -> Path | None:
        """The checkpoint to go on from, if any. Refuses to mix two runs in one folder."""
        if run.resume and run.overwrite:
            raise UserError("Give --resume or --overwrite, not both.")
        self.refuse_users_files()
        saved = self.models()
        if run.overwrite or not saved:
            return None
        if not run.resume:
            raise UserError(
                f"{self.path} holds the checkpoints of another run. "
                "Add --resume to go on with it or --overwrite to delete it, or give another --save_dir."
            )
        whole = list(filter(has_training_state, saved))
        if not whole:
            raise UserError(
                f"No checkpoint in {self.path} has training state. Give one as --model_name_or_path, "
                "with another --save_dir, to train on from its weights."
            )
        return whole[-1]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only run here, and finish what a killed one left half done."""
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"--save_dir {self.path} is a file. Give a folder.")
        with claim_folder(self.path, f"Another run is training into {self.path}. Give another --save_dir."):
            self.finish_overwriting()
            yield

    @contextmanager
    def saving(self, step: int, overwrite: bool) -> Iterator[Path]:
        """Yield a folder to write a checkpoint in. With `overwrite`, all of the earlier run goes once it is whole."""
        path = self.checkpoint(step)
        with atomic_path(path.with_name(SUCCESSOR + path.name) if overwrite else path) as scratch:
            yield scratch
        self.finish_overwriting()

    def finish_overwriting(self) -> None:
        """A successor is whole, so from the moment that it appears, the folder is its run's."""
        for successor in list(self.path.glob(f"{SUCCESSOR}model_*")):
            replace_all(self.contents(), successor, self.path / successor.name.removeprefix(SUCCESSOR))

    def keep_as_best(self, step: int) -> None:
        with atomic_path(self.path / BEST) as scratch:
            shutil.copytree(self.checkpoint(step), scratch, ignore=shutil.ignore_patterns(STATE_FILE, OPTIMIZER_FILE))

    def prune(self, limit: int | None, best_step: int | None) -> None:
        if not limit:
            return
        for step in self.steps()[:-limit]:
            if step != best_step:
                remove(self.checkpoint(step))


def checksum(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if Path(file).is_file() else ""


def has_training_state(checkpoint: Path) -> bool:
    has_moments = (checkpoint / OPTIMIZER_FILE).is_file() or checkpoint.name == "model_0"  # which took no step
    return has_moments and (checkpoint / STATE_FILE).is_file()


def read_state(checkpoint: Path) -> State:
    return State(**read_versioned(checkpoint / STATE_FILE))


def check_same_run(checkpoint: Path, state: State, identity: dict[str, Any]) -> None:
    """Refuse to resume with other rows or settings. What only one of the two knows of is not compared."""
    changes = [
        name if name.endswith("rows") else f"{name} (was {value})"
        for name, value in state.identity.items()
        if identity.get(name, value) != value
    ]
    if changes:
        raise UserError(
            f"Cannot resume {checkpoint}, since these have changed: {', '.join(changes)}.\n"
            "Repeat that run's command with --resume, or start afresh with --overwrite or another --save_dir."
        )
