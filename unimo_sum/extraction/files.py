"""The rankers in a model's folder: one for each task that writes abstracts."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.extraction.ranker import Ranker
from unimo_sum.model.folder import read_versioned, write_settings, write_versioned
from unimo_sum.model.locate import RANKERS_FILE
from unimo_sum.settings import DecodingSettings, LengthSettings

Rankers = Mapping[str, Ranker]  # by task; "" is the one kind of a model without tasks


def read_rankers(folder: Path) -> Rankers:
    file = folder / RANKERS_FILE
    try:
        return {task: Ranker(**own) for task, own in read_versioned(file)["tasks"].items()} if file.is_file() else {}
    except (KeyError, TypeError) as error:
        raise UserError(f"{file} is damaged. Copy or download the model again.") from error


def write_rankers(folder: Path, rankers: Rankers) -> None:
    if rankers:
        tasks = {task: asdict(own.without_rare_terms()) for task, own in rankers.items()}
        write_versioned(folder / RANKERS_FILE, {"tasks": tasks})


def write_quoter(folder: Path, rankers: Rankers, decoding: DecodingSettings) -> None:
    """Make an existing folder a whole model that only quotes: it has no network and no vocabulary."""
    write_rankers(folder, rankers)
    write_settings(folder, LengthSettings(), replace(decoding, extractive=True))
