"""`train`: a run from its rows and settings to its best model. All that needs no weights is checked first."""

import logging
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from unimo_sum.data.reading import Data
from unimo_sum.data.spool import Pairs
from unimo_sum.data.tags import frequent_tags
from unimo_sum.errors import UserError
from unimo_sum.metrics.report import Report
from unimo_sum.model.folder import ModelFolder, is_model_file
from unimo_sum.prediction.job import check_output_path
from unimo_sum.prediction.tuning import as_flags
from unimo_sum.recipes import is_recipe, read_config
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import resolved
from unimo_sum.runtime.log import kept_warnings, log_to_stderr
from unimo_sum.runtime.startup import start_paddle
from unimo_sum.tokenizer.unimo import Tokenizer
from unimo_sum.training.abstracts import recipe_for_abstracts
from unimo_sum.training.closing import closing_lines
from unimo_sum.training.dataset import (
    TokenLengths,
    leave_out_unsupported,
    load_data,
    paths_of,
    prepare_tokenizer,
    samples_of,
    with_tasks,
)
from unimo_sum.training.run_folder import RunFolder, State, check_same_run, read_state
from unimo_sum.training.settings import DECIDING, NAMES, TrainingSettings, fit_recipe, resumed_settings

logger = logging.getLogger(__name__)
OUT_OF_MEMORY = (
    "Out of memory. Halve --batch_size and double --gradient_accumulation_steps, which trains the same.\n"
    "These help too: --recompute, --max_tokens, --use_amp, --freeze_layers, a lower --max_seq_len."
)


@dataclass(frozen=True)
class Run:
    best_model: str  # the folder of the model with the best dev score or, with no dev rows, of the last
    report: Report | None  # that model's scores on the dev rows


@dataclass(frozen=True)
class Prepared:
    """A run that has passed every check that needs no weights."""

    settings: TrainingSettings
    folder: ModelFolder
    tokenizer: Tokenizer
    pairs: Pairs
    dev: Pairs | None
    state: State | None  # of the checkpoint to go on from
    fixed: set[str]  # the settings that the user or the recipe chose
    notes: list[str]  # on what was chosen for the user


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


def prepare(
    rows: Data | None,
    eval_data: Data | None,
    settings: TrainingSettings,
    checkpoint: Path | None,
    recipe: Mapping[str, Any],
    given: Mapping[str, Any],
) -> Prepared:
    name = settings.model.model_name_or_path
    settings.check_tasks()
    state = read_state(checkpoint) if checkpoint else None
    pairs, dev = load_data(rows, eval_data, settings, cleaned=state.cleaned if state else True)
    folder = ModelFolder.open(str(checkpoint or name))
    if folder.is_export:
        raise UserError(f"{name} is an export, which cannot be trained. Give the checkpoint that it came from.")

    # The user's values win over the recipe's, those over lengths fitted to the rows, and those over the model's own.
    recipe = resumed_settings(recipe, state.identity) if state else fit_recipe(recipe, given, folder)
    stored = {name: value for name, value in folder.settings.items() if name != "seed"} | {"task": settings.task}
    settings = settings.updated({**stored, **recipe, **given})
    pairs = leave_out_unsupported(pairs, settings.data.min_overlap)
    samples = samples_of(pairs)
    folder, sample = with_tasks(folder, settings.data.tasks, samples), list(chain(*samples.values()))
    if checkpoint:
        tokenizer = Tokenizer.from_pretrained(checkpoint)
    else:
        tokenizer = prepare_tokenizer(folder, settings.vocabulary, sample)
    lengths = TokenLengths.of(sample, tokenizer, settings.network.copy_head or folder.config.copy_head)
    notes = []
    abstracts = [title for task in folder.config.abstract_tasks for _, title in samples.get(task, ())]
    if recipe and abstracts:
        wanted = recipe_for_abstracts(recipe, list(map(tokenizer.tokenize, abstracts)), settings.lengths)
        kept = {*given, *(DECIDING if checkpoint else ())}
        changes = {name: value for name, value in wanted.items() if name not in kept}
        recipe, settings = {**recipe, **changes}, settings.updated(changes)
        notes.append(f"The summaries are abstracts, so the recipe chose {as_flags(changes)}." if changes else "")
    unfitted, objective = settings, settings.network.objective or folder.config.objective
    if settings.data.fit_lengths and not checkpoint:
        slots_take_room = objective == "mask_slot" and settings.lengths.long_source != "windows"
        settings = settings.updated({**lengths.limits(folder, slots_take_room), **recipe, **given})
    notes += [refitted_lengths(unfitted, settings), lengths.share_read(settings.lengths, objective) if recipe else ""]
    for note in (notes := list(filter(None, notes))):
        logger.info("%s", note)
    settings.check(folder, tokenizer)
    if checkpoint and state:
        check_same_run(checkpoint, state, settings.identity(pairs, dev))
    lengths.warn(settings.lengths, settings.decoding, objective)
    if tags := frequent_tags([title for _, title in sample]):
        logger.warning("%s", tags)

    return Prepared(settings, folder, tokenizer, pairs, dev, state, {*recipe, *given}, notes)


def fit_and_explain(run: Prepared, warnings: list[str]) -> Run:
    start_paddle(run.settings.runtime)
    from unimo_sum.training.trainer import fit

    try:
        model, report, state = fit(run.settings, run.folder, run.tokenizer, run.pairs, run.dev, run.state, run.fixed)
    except MemoryError as error:
        raise UserError(OUT_OF_MEMORY) from error
    except RuntimeError as error:
        if "gloo/transport" in str(error):
            raise ConnectionError("Lost another rank. See its log/workerlog.N, then add --resume.") from error
        raise
    notes = [*warnings, *run.notes]
    logger.info("\n".join(closing_lines(model, report, state, run.settings, notes)))
    return Run(str(model), report)


def refitted_lengths(before: TrainingSettings, after: TrainingSettings) -> str:
    """A sentence on the limits that --fit_lengths changed, or nothing."""
    old = before.flat()
    changes = [f"--{name} {value} (was {old[name]})" for name, value in after.flat().items() if value != old[name]]
    return f"Fitted to the training rows by --fit_lengths: {', '.join(changes)}." if changes else ""
