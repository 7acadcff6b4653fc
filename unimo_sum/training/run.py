"""`train`: a run from its rows and settings to the model to use. All that needs no weights is checked first."""

import logging
import os
import shlex
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

from unimo_sum.data.reading import Data
from unimo_sum.errors import UserError
from unimo_sum.extraction.extractor import Extractor
from unimo_sum.extraction.files import write_quoter
from unimo_sum.metrics.report import Report
from unimo_sum.model.folder import is_model_file
from unimo_sum.prediction.job import check_output_path
from unimo_sum.recipes import is_recipe, read_config
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import refuse_existing, resolved
from unimo_sum.runtime.log import kept_warnings, log_to_stderr
from unimo_sum.runtime.startup import start_paddle
from unimo_sum.settings import names, refuse_unknown
from unimo_sum.summarizer import Summarizer
from unimo_sum.training.checkpoints import Checkpoints
from unimo_sum.training.closing import closing_lines
from unimo_sum.training.dataset import paths_of
from unimo_sum.training.evaluation import DevSummaries, Evaluator
from unimo_sum.training.monitor import Callback, Monitor, print_args
from unimo_sum.training.preparation import Prepared, Request, prepare
from unimo_sum.training.run_file import checksums
from unimo_sum.training.run_folder import RunFolder
from unimo_sum.training.settings import GROUPS, NAMES, RepeatSettings, TrainingSettings, changed_from_defaults

logger = logging.getLogger(__name__)
OWN_TO_A_MACHINE = {
    *("model_name_or_path", "tokenizer_name_or_path", "train_file", "eval_file", "save_dir", "output_path"),
    *("device", "threads", "overwrite"),
}
OUT_OF_MEMORY = (
    "Out of memory. Halve --batch_size and double --gradient_accumulation_steps, which trains the same.\n"
    "These help too: --recompute, --max_tokens, a lower --max_seq_len."
)


@dataclass(frozen=True)
class Run:
    best_model: str  # the model with the best dev score, which may be the starting one; with no dev rows, the last
    report: Report | None  # that model's scores on the dev rows


def train(
    rows: Data | None = None,
    eval_data: Data | None = None,
    config: str | os.PathLike[str] | None = None,
    *,
    callbacks: Sequence[Callback] = (),
    **settings: Any,
) -> Run:
    """The model to use and its dev scores, after fine-tuning one on articles and their titles.

    `rows` and `eval_data` are a path, a list of paths, a list of dicts, a DataFrame or a `datasets.Dataset`.
    `config` is a recipe's name or a YAML file. The settings are named as the flags are, and win over it.
    Each of `callbacks` gets every line of metrics.jsonl as a dict, and stops the run by returning True or by raising.
    """
    run, closing = train_and_explain(rows, eval_data, config, callbacks, settings)
    with log_to_stderr():
        logger.info("%s", closing)
    return run


def train_and_explain(
    rows: Data | None,
    eval_data: Data | None,
    config: str | os.PathLike[str] | None,
    callbacks: Sequence[Callback],
    settings: dict[str, Any],
) -> tuple[Run, str]:
    """The run's result, and its closing lines."""
    if callable(callbacks) or not all(map(callable, callbacks)):
        raise TypeError("callbacks takes a list of functions: callbacks=[f].")
    with log_to_stderr(), ranks.together():
        request = request_of(rows, eval_data, os.fspath(config) if config else None, settings)
        run_folder = RunFolder(Path(request.settings.run.save_dir))
        with run_folder.claimed() if ranks.rank() == 0 else nullcontext():
            checkpoint = run_folder.to_resume(request.settings.run)
            own_config = resolved(config) if config and request.config else None
            check_paths(request.settings, run_folder, checkpoint, own_config)
            with kept_warnings() as warnings:
                run = prepare(request, checkpoint)
            monitor = Monitor(run_folder.path, run.state, callbacks)
            evaluator = Evaluator(run, Checkpoints(run, monitor))
            fit(run, evaluator)
            choice = evaluator.choose()
    if monitor.error:
        raise monitor.error
    return Run(choice.model, choice.report), "\n".join(closing_lines(run, choice, monitor.stopped, warnings))


def request_of(rows: Data | None, eval_data: Data | None, config: str | None, settings: dict[str, Any]) -> Request:
    refuse_unknown(settings, *GROUPS)
    flags = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in settings.items()}
    for name, data in (("train_file", rows), ("eval_file", eval_data)):
        if data is not None:  # rows in memory take the place of a file that the config names
            flags[name] = paths_of(data)
    values = read_config(config) if config else {}
    if unused := values.keys() - NAMES:
        logger.info("Training has no use for these settings of %s: %s.", config, ", ".join(sorted(unused)))
    if config and is_recipe(config):
        if "model_name_or_path" not in values | flags:
            raise UserError(f"--config {config} names no model. Give --model_name_or_path, such as Qwen/Qwen3-0.6B.")
        return Request(rows, eval_data, flags, config={}, recipe=values)
    return Request(rows, eval_data, flags, config=values, recipe={})


def check_paths(settings: TrainingSettings, folder: RunFolder, checkpoint: Path | None, config: Path | None) -> None:
    """Refuse to delete or overwrite what the run reads, or a file that it was not asked to replace."""
    model, output = Path(settings.model.model_name_or_path), settings.output.output_path
    files: list[str | Path] = [*settings.data.files, *([config] if config else [])]
    if settings.run.overwrite:
        folder.check_kept(filter(None, [model, settings.vocabulary.tokenizer_name_or_path, *files]))
    if settings.run.do_eval:
        check_output_path(output, [*files, *filter(is_model_file, model.glob("*"))])
        if not folder.is_own(output):
            refuse_existing("--output_path", output, settings.run.overwrite, may_overwrite=not checkpoint)


def show_settings(settings: TrainingSettings) -> None:
    """Log those that differ from the defaults, a list as it is typed."""
    changed = changed_from_defaults(settings.flat())
    typed = {name: shlex.join(value) if isinstance(value, tuple) else value for name, value in changed.items()}
    with redirect_stdout(StringIO()) as printed:
        print_args(Namespace(**{name: typed[name] for name in typed.keys() - set(names(RepeatSettings))}))
    logger.info("%s", printed.getvalue().rstrip())


def facts_to_agree_on(run: Prepared) -> dict[str, Any]:
    flags = {f"--{name}": value for name, value in run.settings.flat().items() if name not in OWN_TO_A_MACHINE}
    counts = {"the count of rows": [len(run.pairs), len(run.dev or ())], ranks.CHECKPOINT: run.state.step}
    return flags | checksums(run.state.identity, run.state.base_checksum) | counts


def fit(run: Prepared, evaluator: Evaluator) -> None:
    ranks.agree(facts_to_agree_on(run))
    show_settings(run.settings)
    if run.checkpoint:
        logger.info("Resuming from %s", run.checkpoint)
    if run.adapted is None:
        save_and_score_quoter(run, evaluator)
        return
    start_paddle(run.settings.runtime)
    ranks.connect()
    from unimo_sum.training.trainer import Trainer

    try:
        Trainer(run, run.adapted, evaluator).fit()
    except MemoryError as error:
        raise UserError(OUT_OF_MEMORY) from error


def save_and_score_quoter(run: Prepared, evaluator: Evaluator) -> None:
    """The whole run of a model that only quotes sentences. It takes no step, and needs no Paddle."""
    with evaluator.checkpoints as checkpoints:
        if not run.checkpoint:
            checkpoints.save(partial(write_quoter, rankers=run.rankers, decoding=run.settings.decoding), evaluate=True)
        if run.state.evaluation_due and run.dev:
            summarizer = Summarizer(None, evaluator.decoding_values, Extractor(run.rankers))
            evaluator.score(DevSummaries.of(summarizer, run.dev), dev_loss=None)
