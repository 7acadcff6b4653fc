"""The rankers in a model's folder: one for each task that writes abstracts."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.extraction.ranker import Ranker
from unimo_sum.model.folder import RANKERS_FILE, read_versioned, write_versioned

Rankers = Mapping[str, Ranker]  # by task; "" is the one kind of a model without tasks


def read_rankers(folder: Path) -> Rankers:
    file = folder / RANKERS_FILE
    try:
        return {task: Ranker(**own) for task, own in read_versioned(file)["tasks"].items()} if file.is_file() else {}
    except (KeyError, TypeError) as error:
        raise UserError(f"{file} is damaged. Copy or download the model again.") from error


def write_rankers(folder: Path, rankers: Rankers) -> None:
    if rankers:
        write_versioned(folder / RANKERS_FILE, {"tasks": {task: asdict(own) for task, own in rankers.items()}})
