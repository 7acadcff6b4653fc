"""`train`: a run from its rows and settings to its best model. All that needs no weights is checked first."""

import logging
import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unimo_sum.data.reading import Data
from unimo_sum.errors import UserError
from unimo_sum.metrics.report import Report
from unimo_sum.model.folder import is_model_file
from unimo_sum.prediction.job import check_output_path
from unimo_sum.recipes import is_recipe, read_config
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import resolved
from unimo_sum.runtime.log import kept_warnings, log_to_stderr
from unimo_sum.runtime.startup import start_paddle
from unimo_sum.training.closing import closing_lines
from unimo_sum.training.dataset import (
    paths_of,
)
from unimo_sum.training.preparation import Prepared, prepare
from unimo_sum.training.run_folder import RunFolder
from unimo_sum.training.settings import NAMES, TrainingSettings

logger = logging.getLogger(__name__)
OUT_OF_MEMORY = (
    "Out of memory. Halve --batch_size and double --gradient_accumulation_steps, which trains the same.\n"
    "These help too: --recompute, --max_tokens, --use_amp, --freeze_layers, a lower --max_seq_len."
)


@dataclass(frozen=True)
class Run:
    best_model: str  # the folder of the model with the best dev score or, with no dev rows, of the last
    report: Report | None  # that model's scores on the dev rows


def train(
    rows: Data | None = None,
    eval_data: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Fine-tune a model on articles and their titles, and return where the best checkpoint is and what it scores.

    `rows` and `eval_data` are a path, a list of paths, a list of dicts, a DataFrame or a `datasets.Dataset`.
    `config` is a recipe's name or a YAML file. The settings are named as the flags are, and win over it.
    """
    if unknown := settings.keys() - NAMES:
        raise TypeError(f"There is no setting {', '.join(sorted(unknown))}.")
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in settings.items()}
    for name, data in (("train_file", rows), ("eval_file", eval_data)):
        if data is not None:  # rows in memory take the place of a file that the config names
            given[name] = paths_of(data)
    values = read_config(os.fspath(config)) if config else {}
    recipe, given = (values, given) if config and is_recipe(os.fspath(config)) else ({}, values | given)
    defaults = {"do_train": True, "do_eval": True}
    defaults_in_folder = {"output_path": str(Path(given.get("save_dir", "checkpoints"), "dev_predictions.txt"))}
    with log_to_stderr():
        if config and (unused := values.keys() - NAMES):
            logger.info("Training has no use for these settings of %s: %s.", config, ", ".join(sorted(unused)))
        given = defaults | defaults_in_folder | given
        asked = TrainingSettings.of(recipe | given)
        run_folder = RunFolder(Path(asked.run.save_dir))
        with run_folder.claimed() if ranks.rank() == 0 else nullcontext():
            checkpoint = run_folder.to_resume(asked.run)
            check_paths(asked, run_folder, resolved(config) if config and not recipe else None)
            with kept_warnings() as warnings:
                prepared = prepare(rows, eval_data, asked, checkpoint, recipe, given)
            return fit_and_explain(prepared, warnings)


def check_paths(settings: TrainingSettings, run_folder: RunFolder, config: Path | None) -> None:
    """Refuse to delete or overwrite what the run reads."""
    model = Path(settings.model.model_name_or_path)
    files: list[str | Path] = [*settings.data.files, *([config] if config else [])]
    if settings.run.overwrite:
        run_folder.check_kept(filter(None, [model, settings.vocabulary.tokenizer_name_or_path, *files]))
    if settings.run.do_eval or settings.data.eval_fraction:
        check_output_path(settings.output.output_path, [*files, *filter(is_model_file, model.glob("*"))])


def fit_and_explain(run: Prepared, warnings: list[str]) -> Run:
    start_paddle(run.settings.runtime)
    from unimo_sum.training.trainer import fit

    try:
        model, report, state = fit(run)
    except MemoryError as error:
        raise UserError(OUT_OF_MEMORY) from error
    except RuntimeError as error:
        if "gloo/transport" in str(error):
            raise ConnectionError("Lost another rank. See its log/workerlog.N, then add --resume.") from error
        raise
    notes = [*warnings, *run.notes]
    logger.info("\n".join(closing_lines(model, report, state, run.settings, notes)))
    return Run(str(model), report)
