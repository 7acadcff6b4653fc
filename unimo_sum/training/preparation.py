"""From the rows and the flags to the settled run: what the recipe chooses, and every check that needs no weights."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from unimo_sum.data.reading import Data
from unimo_sum.data.spool import Pairs
from unimo_sum.data.tags import frequent_tags
from unimo_sum.errors import UserError
from unimo_sum.extraction.files import Rankers
from unimo_sum.extraction.quotable import is_spoken
from unimo_sum.model.folder import ModelFolder
from unimo_sum.prediction.tuning import as_flags
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.training.abstracts import EXTRACTIVE, TRANSCRIPTS, rankers_for, recipe_for_abstracts
from unimo_sum.training.dataset import (
    TokenLengths,
    leave_out_unsupported,
    load_data,
    prepare_tokenizer,
    samples_of,
    with_tasks,
)
from unimo_sum.training.run_folder import State, check_same_run, read_state
from unimo_sum.training.settings import DECIDING, TrainingSettings, fit_recipe, resumed_settings

logger = logging.getLogger(__name__)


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
    rankers: Rankers
    trains_network: bool  # not if every summary is to be made of source sentences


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
    own = () if checkpoint else ("extractive",)  # which depends on the rows
    stored = {name: value for name, value in folder.settings.items() if name not in ("seed", *own)}
    settings = settings.updated({**stored, "task": settings.task, **recipe, **given})
    writes_abstracts = bool(folder.config.abstract_tasks) and not folder.settings.get("extractive")
    samples = samples_of(pairs)
    folder = with_tasks(folder, settings.data.tasks, samples)
    only_abstracts = samples.keys() <= set(folder.config.abstract_tasks)
    if recipe and only_abstracts and not checkpoint and "min_overlap" not in given:  # an abstract is meant to reword
        recipe, settings = {**recipe, "min_overlap": 0.0}, settings.updated({"min_overlap": 0.0})
    if len(supported := leave_out_unsupported(pairs, settings.data.min_overlap)) < len(pairs):
        pairs, samples = supported, samples_of(supported)
    sample = list(chain(*samples.values()))
    if checkpoint:
        tokenizer = Tokenizer.from_pretrained(checkpoint)
    else:
        tokenizer = prepare_tokenizer(folder, settings.vocabulary, sample)
    lengths = TokenLengths.of(sample, tokenizer, settings.network.copy_head or folder.config.copy_head)
    notes = []
    abstracts = [title for task in folder.config.abstract_tasks for _, title in samples.get(task, ())]
    if recipe and abstracts:
        wanted = recipe_for_abstracts(recipe, list(map(tokenizer.tokenize, abstracts)), settings.lengths)
        kept = {*given, *((*DECIDING, "extractive") if checkpoint else ()), *["extractive"] * writes_abstracts}
        changes = {name: value for name, value in wanted.items() if name not in kept}
        recipe, settings = {**recipe, **changes}, settings.updated(changes)
        shown = changes if not (only_abstracts and settings.decoding.extractive) else {}
        notes.append(f"The summaries are abstracts, so the recipe chose {as_flags(shown)}." if shown else "")
    rankers = rankers_for(folder, samples, settings.decoding.extractive)
    trains_network = not (only_abstracts and settings.decoding.extractive)
    if settings.decoding.extractive:
        notes += [EXTRACTIVE, TRANSCRIPTS * (2 * sum(is_spoken(source) for source, _ in sample) > len(sample))]
    unfitted, objective = settings, settings.network.objective or folder.config.objective
    if settings.data.fit_lengths and not checkpoint:
        slots_take_room = objective == "mask_slot" and settings.lengths.long_source != "windows"
        settings = settings.updated({**lengths.limits(folder, slots_take_room), **recipe, **given})
    if trains_network:
        notes += [refitted_lengths(unfitted, settings), lengths.share_read(settings.lengths, objective) * bool(recipe)]
    for note in (notes := list(filter(None, notes))):
        logger.info("%s", note)
    settings.check(folder, tokenizer)
    if checkpoint and state:
        check_same_run(checkpoint, state, settings.identity(pairs, dev))
    if trains_network:
        lengths.warn(settings.lengths, settings.decoding, objective)
    if tags := frequent_tags([title for _, title in sample]):
        logger.warning("%s", tags)

    return Prepared(settings, folder, tokenizer, pairs, dev, state, {*recipe, *given}, notes, rankers, trains_network)


def refitted_lengths(before: TrainingSettings, after: TrainingSettings) -> str:
    """A sentence on the limits that --fit_lengths changed, or nothing."""
    old = before.flat()
    changes = [f"--{name} {value} (was {old[name]})" for name, value in after.flat().items() if value != old[name]]
    return f"Fitted to the training rows by --fit_lengths: {', '.join(changes)}." if changes else ""
