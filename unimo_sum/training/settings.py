"""A run's settings, settled and checked before any weights are read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, get_type_hints

from unimo_sum import settings as groups
from unimo_sum.data.settings import FileSettings
from unimo_sum.errors import UserError
from unimo_sum.metrics.settings import MetricSettings
from unimo_sum.runtime import ranks
from unimo_sum.settings import check_positions, names, options, pick

if TYPE_CHECKING:  # `--help` reads this file
    from unimo_sum.data.spool import Pairs
    from unimo_sum.model.folder import ModelFolder
    from unimo_sum.text.tokenizer import Tokenizer

RECIPE_LAYERS = 12  # of the models that the recipes are written for
DECIDING = {  # the settings that decide the weights, and their defaults
    name: field.default
    for group in (
        groups.NetworkSettings,
        groups.VocabularySettings,
        groups.LengthSettings,
        groups.BatchSizeSettings,
        groups.BatchSettings,
        groups.OptimizerSettings,
    )
    for name, field in options(group).items()
    if name != "recompute"  # which changes no number, and is the cure for running out of memory
} | {"min_overlap": 0.0, "tasks": ()}


@dataclass(frozen=True)
class TrainingSettings:
    model: groups.ModelSettings
    data: groups.DataSettings
    run: groups.RunSettings
    output: groups.OutputSettings
    files: FileSettings
    network: groups.NetworkSettings
    vocabulary: groups.VocabularySettings
    lengths: groups.LengthSettings
    size: groups.BatchSizeSettings
    batching: groups.BatchSettings
    optimizer: groups.OptimizerSettings
    decoding: groups.DecodingSettings
    metrics: MetricSettings
    runtime: groups.RuntimeSettings

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "TrainingSettings":
        return cls(*(pick(group, values) for group in GROUPS))

    def updated(self, values: Mapping[str, Any]) -> "TrainingSettings":
        """These settings with `values` in place of their own."""
        return self.of(self.flat() | dict(values))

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
        if tasks and self.files.target_field:
            raise UserError("--tasks names the summary columns. Leave --target_field out.")
        if len(set(tasks)) < len(tasks) or any(not task or "," in task for task in tasks):
            raise UserError("--tasks takes each column's name once, with spaces between them: --tasks headline title")

    def identity(self, train: "Pairs", dev: "Pairs | None") -> dict[str, Any]:
        """What must not change for a resumed run to be the same run."""
        flat = self.flat()
        values = {f"--{name}": flat[name] for name in DECIDING}
        values |= {"--seed": self.decoding.seed, "the number of ranks": ranks.world_size()}
        values |= {"the training rows": train.fingerprint, "the dev rows": dev.fingerprint if dev else None}
        return json.loads(json.dumps(values))

    def check(self, folder: "ModelFolder", tokenizer: "Tokenizer") -> None:
        from unimo_sum.batching.examples import summary_room

        network, lengths, layers = self.network, self.lengths, folder.config.num_hidden_layers
        if (network.num_layers or 0) > layers:
            raise UserError(f"--num_layers {network.num_layers} is more than the model's {layers}. Lower it.")
        if network.freeze_layers > (kept := network.num_layers or layers):
            raise UserError(f"--freeze_layers {network.freeze_layers} is more than the model's {kept}. Lower it.")
        objective, marks = network.objective or folder.config.objective, 2 + bool(self.data.tasks)
        if lengths.max_seq_len <= summary_room(lengths.max_target_len - 2, objective, lengths.long_source) + marks:
            raise UserError(
                f"--max_seq_len {lengths.max_seq_len} leaves no room for a source beside "
                f"--max_target_len {lengths.max_target_len}. Raise the first, or lower the second."
            )
        positions = folder.config.max_position_embeddings
        if network.stretch_positions:
            positions = max(positions, lengths.max_seq_len)
        check_positions(positions, max_seq_len=lengths.max_seq_len, max_dec_len=self.decoding.max_dec_len)
        if "model_max_length" in self.vocabulary.tokenizer_kwargs[::2]:
            check_positions(tokenizer.model_max_length or positions, max_seq_len=lengths.max_seq_len)
        if self.run.early_stopping_patience and not (self.run.do_eval or self.data.eval_fraction):
            raise UserError("--early_stopping_patience goes by the dev score. Add --do_eval.")


GROUPS = tuple(get_type_hints(TrainingSettings).values())
NAMES = frozenset(name for group in GROUPS for name in names(group))


def fit_recipe(recipe: Mapping[str, Any], given: Mapping[str, Any], folder: "ModelFolder") -> dict[str, Any]:
    """The recipe's values, suited to the model. Only the user's own can then conflict with it."""
    fitted, layers = dict(recipe), pick(groups.NetworkSettings, given).num_layers or folder.config.num_hidden_layers
    if "freeze_layers" in recipe:
        fitted["freeze_layers"] = recipe["freeze_layers"] * min(layers, RECIPE_LAYERS) // RECIPE_LAYERS
    if folder.summarizes or folder.model_type == "unimo":  # it has learnt to write in one way already
        fitted |= {"objective": None} if recipe else {}
    return fitted


def resumed_settings(recipe: Mapping[str, Any], identity: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe as the run began with it, whatever a later release has made of it."""
    began_with = {name: identity.get(f"--{name}", default) for name, default in DECIDING.items()}
    return {**recipe, **began_with} if recipe else {}
