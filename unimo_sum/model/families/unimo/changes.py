"""What a run changes in a UNIMO's config."""

from collections.abc import Sequence
from dataclasses import replace

from unimo_sum.errors import UserError
from unimo_sum.model.config import ModelConfig
from unimo_sum.model.folder import Samples
from unimo_sum.settings import NetworkSettings
from unimo_sum.text.sentences import is_abstract


def with_tasks(config: ModelConfig, tasks: Sequence[str], samples: Samples) -> ModelConfig:
    """The config with what the run teaches. The tasks that it has keep their markers."""
    if config.tasks and not tasks:
        raise UserError(f"This model was trained with --tasks {' '.join(config.tasks)}. Give --tasks to train it on.")
    abstracts = [task for task in config.abstract_tasks if task not in samples and (task or not tasks)]
    abstracts += [
        task for task, rows in samples.items() if 2 * sum(is_abstract(title) for _, title in rows) > len(rows)
    ]
    return replace(config, tasks=tuple(dict.fromkeys([*config.tasks, *tasks])), abstract_tasks=tuple(abstracts))


def changed_config(config: ModelConfig, settings: NetworkSettings) -> ModelConfig:
    """The config with the layers, the dropout, the objective and the copy head that a run asks for."""
    layers = settings.num_layers or config.num_hidden_layers
    if layers > config.num_hidden_layers:
        raise UserError(f"--num_layers {layers} is more than the model's {config.num_hidden_layers}. Lower it.")
    if settings.freeze_layers > layers:
        raise UserError(f"--freeze_layers {settings.freeze_layers} is more than the model's {layers}. Lower it.")
    config = replace(config, num_hidden_layers=layers, objective=settings.objective or config.objective)
    if settings.dropout is not None:
        config = replace(config, hidden_dropout_prob=settings.dropout, attention_probs_dropout_prob=settings.dropout)
    if settings.copy_head and not config.copy_head:
        config = replace(config, copy_head=True, copy_mode="bias" if config.has_slots else "mixture")
    return config
