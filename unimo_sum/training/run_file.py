"""run.yaml: a --config file with all that decided a run's weights, and the check that a run repeats it."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from unimo_sum import __version__, migrations
from unimo_sum.errors import UserError
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.training.run_folder import RUN_FILE, RUN_FILE_HEADING, State

logger = logging.getLogger(__name__)
MODEL, TRAINING_ROWS, DEV_ROWS, RANKS = "the model", "the training rows", "the dev rows", "the number of ranks"
TAUGHT_ROWS = "the teacher's rows"
GIVEN_BY = {MODEL: "model_name_or_path", TRAINING_ROWS: "train_file", DEV_ROWS: "eval_file"}
OWN_TO_A_RUN = {"save_dir", "output_path", "resume", "overwrite", "schedule", "checksums"}
LENGTH_OF_A_RUN = {"epochs", "max_steps", "max_minutes"}


def write_run_file(folder: Path, values: Mapping[str, Any], state: State, cut_short: bool) -> None:
    """`values` are the settings to repeat. A run that a callback has `cut_short` ends there when repeated."""
    flags = {name: value for name, value in values.items() if name not in OWN_TO_A_RUN}
    flags |= {"model_name_or_path": state.base_model} if state.base_checksum else {}
    flags["checksums"] = [f"{name}={value}" for name, value in checksums(state.identity, state.base_checksum).items()]
    if state.total_steps and (values["max_minutes"] or state.is_cut or cut_short):
        schedule = [*state.schedule, (state.step, state.step)] if cut_short else state.schedule
        flags["schedule"] = [f"{done}/{total}" for done, total in schedule]
    heading = f"{RUN_FILE_HEADING} To repeat it: unimo-sum train --config {RUN_FILE} --save_dir NEW_FOLDER\n"
    heading += f"# Written by unimo-sum {__version__}. Its paths start from the folder that the run was started in.\n"
    lines = yaml.safe_dump(migrations.stamped(flags), sort_keys=False, allow_unicode=True)
    with atomic_path(folder / RUN_FILE) as scratch:
        scratch.write_text(heading + lines, encoding="utf-8")


def checksums(identity: Mapping[str, Any], model: str) -> dict[str, str]:
    found = {MODEL: model} | {name: identity.get(name) for name in (TRAINING_ROWS, DEV_ROWS, RANKS)}
    return {name: str(value) for name, value in found.items() if value}


def schedule_holds(expected: tuple[str, ...], found: Mapping[str, str], flags: Mapping[str, Any]) -> bool:
    """Whether the steps of a run.yaml suit this run. What differs from it is refused, unless `flags` asked for that."""
    recorded = dict(entry.partition("=")[::2] for entry in expected)
    changed = [name for name, value in found.items() if recorded.get(name, value) != value]
    if unasked := [name for name in changed if name in GIVEN_BY and GIVEN_BY[name] not in flags]:
        cure = " and ".join(f"--{GIVEN_BY[name]}" for name in unasked)
        raise UserError(
            f"Cannot repeat the run of --config, since these have changed: {', '.join(unasked)}.\n"
            f"Restore them, or give {cure} to train with what there is now."
        )
    if changed:
        logger.warning("This run will not repeat that of --config, as these differ: %s.", ", ".join(changed))
    return "schedule" in flags or not (changed or LENGTH_OF_A_RUN & flags.keys())
