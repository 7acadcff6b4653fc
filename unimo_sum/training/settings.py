"""A run's settings, in their groups. `preparation` settles them, and from then on they are only read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any, get_type_hints

from pydantic import Field
from pydantic.dataclasses import dataclass as checked

from unimo_sum import settings as groups
from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, names, option, pick

DECIDING = {  # the settings that decide the weights, and which of them are the best
    *names(groups.NetworkSettings, groups.VocabularySettings, groups.LengthSettings),
    *names(groups.BatchSizeSettings, groups.BatchSettings, groups.OptimizerSettings),
    *("min_overlap", "tasks", "drop_tags", "eval_fraction", "max_eval_samples", "seed", "instruction"),
} - {"recompute"}  # which changes no number, and is the cure for running out of memory


@checked(frozen=True, config=CHECKED)
class RepeatSettings:
    """What a run writes into its run.yaml, to be repeated"""

    schedule: tuple[Annotated[str, Field(pattern=r"^\d+/[1-9]\d*$")], ...] = option(
        (), "In place of the clock: DONE/TOTAL sets the run's length to TOTAL steps once DONE are taken."
    )
    checksums: tuple[str, ...] = option((), "NAME=VALUE of the model, the rows and the ranks that the run expects.")


@dataclass(frozen=True)
class TrainingSettings:
    model: groups.ModelSettings
    data: groups.DataSettings
    teaching: groups.TeacherSettings
    run: groups.RunSettings
    output: groups.OutputSettings
    files: groups.FileSettings
    network: groups.NetworkSettings
    vocabulary: groups.VocabularySettings
    lengths: groups.LengthSettings
    size: groups.BatchSizeSettings
    batching: groups.BatchSettings
    optimizer: groups.OptimizerSettings
    decoding: groups.DecodingSettings
    metrics: groups.MetricSettings
    runtime: groups.RuntimeSettings
    repeat: RepeatSettings

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "TrainingSettings":
        return cls(*(pick(group, values) for group in GROUPS))

    def flat(self) -> dict[str, Any]:
        return {name: value for group in asdict(self).values() for name, value in group.items()}

    @property
    def task(self) -> str:
        """The task that the run is scored on, and that its model then writes by default."""
        return self.decoding.task or next(iter(self.data.tasks), "")

    def check_tasks(self) -> None:
        tasks = self.data.tasks
        if self.task not in (tasks or [""]):
            raise UserError(f"--task {self.task} is not among --tasks. Add it there.")
        if tasks and self.teaching.teacher:
            raise UserError("A --teacher writes one kind of summary, so it does not go with --tasks. Leave one out.")
        if tasks and self.files.target_field:
            raise UserError("--tasks names the summary columns. Leave --target_field out.")
        if len(set(tasks)) < len(tasks) or any(not task or "," in task for task in tasks):
            raise UserError("--tasks takes each column's name once, with spaces between them: --tasks headline title")

    def identity(self) -> dict[str, Any]:
        """The settings that must not change for a resumed run to be the same run, as JSON gives them back."""
        flat = self.flat()
        return json.loads(json.dumps({f"--{name}": flat[name] for name in sorted(DECIDING)}))


GROUPS = tuple(get_type_hints(TrainingSettings).values())
NAMES = frozenset(names(*GROUPS))


def changed_from_defaults(values: Mapping[str, Any]) -> dict[str, Any]:
    defaults = TrainingSettings.of({}).flat()
    return {name: value for name, value in values.items() if value != defaults[name]}
