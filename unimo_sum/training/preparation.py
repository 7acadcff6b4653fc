"""From the rows and the flags to a settled run, with every check that needs no weights.

Each setting is decided once. The first of these that has it wins: the user, the run that is resumed, what suits the
rows, the recipe, the model, the defaults. A model that an earlier run saved comes before the recipe.
"""

import logging
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from unimo_sum import migrations
from unimo_sum.data.reading import Data, settings_of_each
from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.extraction.files import Rankers
from unimo_sum.extraction.quotable import is_spoken
from unimo_sum.model.card import read_card
from unimo_sum.model.folder import Adapted, ModelFolder, Samples, abstract_tasks
from unimo_sum.prediction.tuning import options_for
from unimo_sum.runtime import ranks
from unimo_sum.runtime.startup import thread_count
from unimo_sum.settings import DataSettings, DecodingSettings, LengthSettings, RunSettings, pick
from unimo_sum.teaching.lessons import Lessons, Taught
from unimo_sum.training import abstracts, dataset, run_file
from unimo_sum.training.dataset import Split
from unimo_sum.training.learnt import NONE, Learnt, checksums_of
from unimo_sum.training.lengths import TokenLengths
from unimo_sum.training.run_folder import DEV_SUMMARIES, State, check_same_run, read_state
from unimo_sum.training.settings import DECIDING, NAMES, TrainingSettings

logger = logging.getLogger(__name__)
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """What a user asked for."""

    rows: Data | None
    eval_data: Data | None
    flags: Values  # given one by one
    config: Values  # of their own --config file
    recipe: Values

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the user gave the model to train. With a teacher, the instruction is the teacher's."""
        given = {**self.config, **self.flags}
        own = NAMES - {"instruction"} if given.get("teacher") else NAMES
        return {name: value for name, value in given.items() if name in own}

    @property
    def defaults(self) -> dict[str, Any]:
        save_dir = Path(self.given.get("save_dir", "checkpoints"))
        return {"do_train": True, "do_eval": True, "output_path": str(save_dir / DEV_SUMMARIES)}

    @property
    def settings(self) -> TrainingSettings:
        """As far as they are known before the model and the rows are."""
        return TrainingSettings.of(ChainMap(self.given, dict(self.recipe), self.defaults))


@dataclass(frozen=True)
class Start:
    """The model that a run starts from, and the kind of summary that its rows ask for."""

    folder: ModelFolder | None  # a hub's model is not fetched unless a network is needed
    recipe: dict[str, Any]  # suited to it
    abstract_tasks: list[str]
    only_abstracts: bool
    quotes: bool  # abstracts are to be made of source sentences

    @classmethod
    def of(cls, name: str, request: Request, samples: Samples, is_new: bool) -> "Start":
        folder = ModelFolder.open(name) if Path(name).is_dir() else None
        tasks = abstract_tasks(samples)
        only_abstracts = len(tasks) == len(samples)
        if "extractive" in request.given:
            quotes = request.settings.decoding.extractive
        elif folder and (folder.config.abstract_tasks or not is_new):  # it goes on as it has begun
            quotes = bool(tasks and folder.settings.get("extractive"))
        else:
            quotes = bool(tasks) and abstracts.recipe_quotes(request.recipe)
        if only_abstracts and quotes:
            return cls(folder, dict(request.recipe), tasks, only_abstracts, quotes)
        folder = folder or ModelFolder.open(name)
        if folder.is_export:
            raise UserError(f"{name} is an export, which cannot be trained. Give the checkpoint that it came from.")
        given = {setting: value for setting, value in request.settings.flat().items() if setting in request.given}
        folder.refuse(given)
        return cls(folder, folder.suit(request.recipe, given), tasks, only_abstracts, quotes)

    @property
    def needs_network(self) -> bool:
        return not (self.only_abstracts and self.quotes)

    @property
    def settings(self) -> dict[str, Any]:
        """The model's own lengths and decoding."""
        return {name: value for name, value in self.folder.settings.items() if name != "seed"} if self.folder else {}


@dataclass(frozen=True)
class Rows:
    train: Pairs
    dev: Pairs | None
    identity: dict[str, Any]  # what a resumed or repeated run must find again
    stages: list[np.ndarray]  # the training rows as read, less those held out, less the unsupported, less dev's


@dataclass(frozen=True)
class Prepared:
    """A run that has passed every check that needs no weights."""

    settings: TrainingSettings
    given: set[str]  # the settings that the user gave
    chosen: set[str]  # those, and all others that tuning must leave alone
    pairs: Pairs
    dev: Pairs | None
    adapted: Adapted | None  # none if every summary is to be made of source sentences
    rankers: Rankers
    learnt: Learnt
    state: State
    checkpoint: Path | None  # to go on from
    taught: Taught | None = None

    @property
    def settings_to_repeat(self) -> dict[str, Any]:
        settings = self.settings
        left_to_tuning = options_for(settings.decoding).keys() - self.chosen if settings.run.tune_decoding else set()
        values = {name: value for name, value in settings.flat().items() if name not in left_to_tuning}
        values |= self.taught.asked if self.taught else {}
        return values | {"threads": thread_count(self.settings.runtime)}


def prepare(request: Request, checkpoint: Path | None) -> Prepared:
    asked, given, is_new = request.settings, request.given, checkpoint is None
    asked.check_tasks()
    source = asked.data.train_file if request.rows is None else request.rows
    lessons = Lessons.of({**request.recipe, **request.config, **request.flags}, resumed=not is_new)
    split = dataset.read_pairs("train", source, asked.data.dataset, asked.files, asked.data.tasks, lessons)
    name = str(checkpoint or asked.model.model_name_or_path)
    start = Start.of(name, request, dataset.samples_of(split.pairs), is_new)
    state = read_state(checkpoint) if checkpoint else first_state(name, start.folder)
    learnt = learnt_before(start.folder, is_new)

    suited: dict[str, Any] = {"extractive": start.quotes, "task": asked.task}  # it grows as the rows become known
    recipe, own = start.recipe, start.settings
    below = [recipe, own] if is_new and not state.trains_on else [own, recipe]
    values = ChainMap(given, resumed_values(state), suited, *below, request.defaults)
    if state.trains_on:
        suited["tune_decoding"] = False
    if start.only_abstracts or not split.has_large_file:  # an abstract is meant to reword
        suited["min_overlap"] = 0.0
    if is_new and state.base_summarizes and holds_out(request, values):
        suited["eval_fraction"] = dataset.share_to_hold_out(split.pairs, learnt)
    rows = split_rows(request, values, split, learnt, lessons)
    samples = dataset.samples_of(rows.train)

    adapted = measured = None
    if start.folder and start.needs_network:
        adapted = start.folder.adapt(TrainingSettings.of(values), samples, not is_new)
        leaner = start.folder.for_long_titles(recipe, pick(LengthSettings, values))
        if is_new and leaner and abstracts.crowd_the_source(adapted, samples, values):
            suited |= leaner
            adapted = start.folder.adapt(TrainingSettings.of(values), samples, not is_new)
        measured = TokenLengths.of(list(chain(*samples.values())), adapted.format)
        if is_new:
            suited |= fitted_lengths(adapted, measured, values, given, start.folder.stored.get("settings", {}))
        if is_new and not start.folder.config.abstract_tasks:
            suited |= abstracts.decoding_for_abstracts(adapted, samples, values)
    identity = rows.identity | {run_file.RANKS: ranks.world_size()}
    found = run_file.checksums(identity, state.base_checksum)
    if not run_file.schedule_holds(asked.repeat.checksums, found, request.flags):
        values = values.new_child({"schedule": ()})
    settings = TrainingSettings.of(values)

    if checkpoint:
        check_same_run(checkpoint, state, identity | settings.identity())
        migrations.check_rows(state.identity, rows.train.fingerprint, rows.stages)
    else:
        state.identity = identity | settings.identity()
    tasks = adapted.config.abstract_tasks if adapted else start.abstract_tasks
    rankers = abstracts.rankers_for(tasks, samples, start.folder, settings.decoding.extractive)
    if adapted and measured:
        adapted = adapted._replace(format=adapted.format.following(settings.lengths, settings.decoding))
        measured.check(settings.lengths, settings.decoding, adapted.format)
    check_and_advise(settings, samples)
    chosen, all_learnt = {*given, *recipe, *suited}, Learnt(learnt, np.unique(checksums_of(rows.train)))
    taught = lessons.taught if lessons else None
    return Prepared(
        settings, set(given), chosen, rows.train, rows.dev, adapted, rankers, all_learnt, state, checkpoint, taught
    )


def resumed_values(state: State) -> dict[str, Any]:
    """The settings that a run began with, whatever a later release has made of its recipe or of the defaults."""
    return {name: state.identity[f"--{name}"] for name in DECIDING if f"--{name}" in state.identity}


def first_state(name: str, folder: ModelFolder | None) -> State:
    if folder is None:
        return State({}, ancestry=["none"])
    is_local = Path(name).is_dir()
    if folder.revision and not is_local:
        name = f"{folder.name}@{folder.revision}"
    ancestry = ancestry_of(folder, folder.path.resolve().name if is_local else name)
    checksum = folder.fingerprint()
    return State({}, base_model=name, base_checksum=checksum, base_summarizes=folder.summarizes, ancestry=ancestry)


def ancestry_of(folder: ModelFolder, name: str) -> list[str]:
    """The first base, then each run that led to the model, as far as its card tells."""
    front_matter, training = read_card(folder.path)
    if isinstance(front_matter.get("ancestry"), list):
        return list(map(str, front_matter["ancestry"]))
    if not folder.stored:
        return [name]
    base = re.search(r"^- Base model: (.+)", training, re.MULTILINE)
    return [base[1].replace("\\", "") if base else "not recorded", f"the run that saved {name}"]


def learnt_before(folder: ModelFolder | None, is_new: bool) -> np.ndarray:
    """Checksums of the articles that the starting model had learnt."""
    if folder is None:
        return NONE
    learnt = Learnt.read(folder.path)
    return np.union1d(learnt.earlier, learnt.own) if is_new else learnt.earlier


def holds_out(request: Request, values: Values) -> bool:
    data = pick(DataSettings, values)
    has_own_dev = request.eval_data is not None or data.eval_file or (data.dataset and not data.eval_fraction)
    return pick(RunSettings, values).do_eval and not has_own_dev


def split_rows(request: Request, values: Values, split: Split, learnt: np.ndarray, lessons: Lessons | None) -> Rows:
    data, run, decoding = pick(DataSettings, values), pick(RunSettings, values), pick(DecodingSettings, values)
    train, dev, dev_checksum = split.pairs, None, None
    if holds_out(request, values):
        train, dev = dataset.held_out(train, data.eval_fraction, decoding.seed, decoding.task, learnt)
        dev_checksum = "held out"
    stages = [split.pairs.rows, train.rows]
    train = dataset.leave_out_unsupported(train, data.min_overlap, split, lessons)
    stages.append(train.rows)
    if run.do_eval and dev is None:
        source = data.eval_file if request.eval_data is None else request.eval_data
        tasks = [decoding.task] if data.tasks else []
        files = request.settings.files
        if len(data.eval_file or ()) == 1:  # it may lack the columns that a flag names for the training files
            files = settings_of_each(data.files, files)[-1]
        own = dataset.read_pairs("dev", source, data.dataset, files, tasks, lessons)
        (train, dev), dev_checksum = dataset.kept_apart(train, own.pairs), own.pairs.fingerprint
    dev = dev.select(dataset.spread(len(dev), run.max_eval_samples)) if dev else None
    identity = {run_file.TRAINING_ROWS: split.pairs.fingerprint, run_file.DEV_ROWS: dev_checksum}
    if lessons and dev:
        lessons.for_comparison(dev)
    identity[run_file.TAUGHT_ROWS] = lessons.taught.checksum if lessons else None
    return Rows(train, dev, identity, [*stages, train.rows])


def fitted_lengths(
    adapted: Adapted, measured: TokenLengths, values: Values, given: Values, own: Values
) -> dict[str, int]:
    """The limits that suit the titles. A model that summarizes already keeps its `own`, where they do."""
    if not pick(DataSettings, values).fit_lengths:
        return {}
    longest = pick(DecodingSettings, values).max_dec_len if "max_dec_len" in given else None
    fitted = measured.limits(pick(LengthSettings, values), adapted.format, longest)
    return fitted | {name: own[name] for name in measured.fit_within(own)}


def check_and_advise(settings: TrainingSettings, samples: Samples) -> None:
    if settings.run.early_stopping_patience and not settings.run.do_eval:
        raise UserError("--early_stopping_patience goes by the dev score. Add --do_eval.")
    if settings.decoding.extractive:
        sources = [source for source, _ in chain(*samples.values())]
        logger.info("%s", abstracts.EXTRACTIVE)
        if 2 * sum(map(is_spoken, sources)) > len(sources):
            logger.warning("%s", abstracts.TRANSCRIPTS)
