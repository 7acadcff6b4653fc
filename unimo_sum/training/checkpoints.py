"""Saving a run, and evaluating what was saved. Every rank calls these; rank 0 alone writes."""

import logging
from collections import deque
from collections.abc import Collection
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from unimo_sum.data.spool import Pairs
from unimo_sum.decoding.paddle_backend import PaddleBackend
from unimo_sum.errors import UserError
from unimo_sum.extraction.files import write_rankers
from unimo_sum.metrics.report import Report, build_report
from unimo_sum.model.families.unimo.loading import save_network
from unimo_sum.model.families.unimo.step import banned_ids
from unimo_sum.model.folder import ModelFolder, write_settings, write_versioned
from unimo_sum.model.network import Network
from unimo_sum.model.weights import write_arrays
from unimo_sum.prediction.output import deliver
from unimo_sum.prediction.streaming import summarize_windows
from unimo_sum.prediction.tuning import tune
from unimo_sum.runtime import ranks
from unimo_sum.runtime.startup import thread_count
from unimo_sum.settings import DecodingSettings, names
from unimo_sum.summarizer import Summarizer
from unimo_sum.training.card import TrainingCard
from unimo_sum.training.monitor import Monitor
from unimo_sum.training.optimizer import Optimizer
from unimo_sum.training.preparation import Prepared
from unimo_sum.training.run_folder import BEST, OPTIMIZER_FILE, STATE_FILE, RunFolder, State
from unimo_sum.training.settings import TrainingSettings
from unimo_sum.training.signals import StopRequest

logger = logging.getLogger(__name__)
FEWEST_SOURCES = 16  # decoding needs little memory beside training's, and small batches are slow


class Checkpoints:
    def __init__(self, run: Prepared, network: Network, optimizer: Optimizer, state: State) -> None:
        settings, pairs, dev = run.settings, run.pairs, run.dev
        self.settings, self.network, self.tokenizer, self.optimizer = settings, network, run.tokenizer, optimizer
        self.rankers, self.summarizes = run.rankers, run.folder.summarizes or state.total_steps > 0
        self.dev, self.state, self.folder = dev, state, RunFolder(Path(settings.run.save_dir))
        self.monitor = Monitor(self.folder.path, state) if ranks.rank() == 0 else None
        self.card = TrainingCard(settings, network.config, pairs, dev) if ranks.rank() == 0 else None
        self.overwriting = settings.run.overwrite and bool(self.folder.contents())  # until the first save
        self.best_report: Report | None = None

    def __enter__(self) -> "Checkpoints":
        if self.monitor and not self.overwriting:
            self.monitor.open()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self.monitor:
            self.monitor.close()
            if error_type is KeyboardInterrupt:
                logger.info("Stopped at step %d. %s", self.state.step, self.how_to_go_on())

    def how_to_go_on(self) -> str:
        if self.overwriting:
            return "The earlier run is as it was; repeat the command to start again."
        if self.settings.run.overwrite:
            return "Put --resume in place of --overwrite to go on."
        return "Add --resume to the same command to go on."

    def save(self, evaluate: bool) -> None:
        self.state.evaluation_due = evaluate and self.dev is not None
        if not (self.monitor and self.card):
            return
        path = self.folder.checkpoint(self.state.step)
        try:
            with self.folder.saving(self.state.step, self.overwriting) as scratch:
                save_network(scratch, self.network, self.tokenizer)
                write_settings(scratch, self.settings.lengths, self.settings.decoding, self.summarizes)
                write_rankers(scratch, self.rankers)
                write_arrays(scratch / OPTIMIZER_FILE, self.optimizer.state())
                write_versioned(scratch / STATE_FILE, asdict(self.state))
                self.card.write(scratch, self.state, self.state.step, None)
        except OSError as error:
            cause = error.strerror or error
            raise UserError(f"Could not save {path}: {cause}.\nMake room there. {self.how_to_go_on()}") from error
        logger.info("Saved %s", path)
        if self.overwriting:
            self.overwriting = False
            self.monitor.open()
        self.folder.prune(self.settings.run.save_total_limit, self.state.best_step)
        if not self.state.evaluation_due:
            self.monitor.draw()

    def evaluate_if_due(self, stop: StopRequest) -> None:
        """The checkpoint is already on disk, so this can be stopped at once; a resumed run does it again."""
        state, dev = self.state, self.dev
        if not (state.evaluation_due and dev):
            return
        self.network.eval()
        backend = PaddleBackend(self.network, banned_ids(self.tokenizer, self.network.config))
        threads = thread_count(self.settings.runtime)
        summarizer = Summarizer(backend, self.tokenizer, self.decoding_values(), threads, rankers=self.rankers)
        results = chain.from_iterable(
            summarize_windows(summarizer, map(dev.record, range(len(dev))), len(dev), stop.obey)
        )
        report = None
        if self.monitor:
            output, unit = self.settings.output.output_path, self.settings.metrics.metric_unit
            report = deliver(results, output, summarizer.plan(), unit)
        deque(results, maxlen=0)
        state.scores.append((state.step, ranks.gather(report.rouge[2] if report else None)[0]))
        state.evaluation_due = False
        if self.monitor and self.card and report:
            print(report.text(), flush=True)
            self.monitor.evaluated(state, report)
            self.card.write(self.folder.checkpoint(state.step), state, state.step, report)
            if state.best_step == state.step:
                self.folder.keep_as_best(state.step)
                self.best_report = report
            write_versioned(self.folder.checkpoint(state.step) / STATE_FILE, asdict(state))
            self.folder.prune(self.settings.run.save_total_limit, state.best_step)
            self.monitor.draw()

    def finish(self, fixed: Collection[str], stop: StopRequest) -> tuple[Path, Report | None]:
        """The model to use and its dev report, after tuning its decoding settings but for those in `fixed`.

        Rank 0 tunes alone: other machines may not have its `save_dir`.
        """
        settings, dev, report = self.settings, self.dev, self.best_report
        path = self.folder.path / BEST if self.state.scores else self.folder.checkpoint(self.state.step)
        tunes = settings.run.tune_decoding and not (settings.decoding.extractive and settings.task in self.rankers)
        # A resumed run may have found its best before it was stopped.
        if dev and self.card and self.state.best_step is not None and (tunes or report is None):
            records, folder = list(map(dev.record, range(len(dev)))), ModelFolder.open(str(path))
            if tunes:
                logger.info("Tuning the decoding settings of %s on %d rows.", path, len(records))
                _, best = tune(folder, records, self.decoding_values(), fixed, stop.obey)
                plan, summaries = best.plan, best.summaries
            else:
                summarizer = Summarizer.open(folder, settings.runtime, self.decoding_values())
                plan = summarizer.plan()
                summaries = summarizer.run([record.source for record in records], plan, stop.obey)
            results = zip(records, summaries, strict=True)
            if report := deliver(results, settings.output.output_path, plan, settings.metrics.metric_unit):
                print(report.text(), flush=True)
            if tunes:
                self.card.write(path, self.state, self.state.best_step, report, plan.decoding)
        return path, report

    def decoding_values(self) -> dict[str, Any]:
        return self.settings.flat() | {"batch_size": max(FEWEST_SOURCES, self.settings.size.batch_size)}


def score_start(folder: ModelFolder, dev: Pairs, settings: TrainingSettings, fixed: Collection[str]) -> float:
    """The dev ROUGE-L of the model that a run starts from, with its own decoding settings but for those in `fixed`."""
    folder = ModelFolder.open(str(folder.path))  # without what the run has added to its config
    given = {name: getattr(settings.decoding, name) for name in names(DecodingSettings) if name in fixed}
    given.pop("extractive", None)  # it may have no ranker
    if settings.decoding.max_dec_len > folder.config.max_position_embeddings // 2:  # it is meant for stretched ones
        given.pop("max_dec_len", None)
    given["task"] = settings.task if settings.task in folder.config.tasks else ""
    given["batch_size"] = max(FEWEST_SOURCES, settings.size.batch_size)
    summarizer = Summarizer.open(folder, settings.runtime, given)
    logger.info("Scoring the starting model on %d dev rows.", len(dev))
    windows = summarize_windows(summarizer, map(dev.record, range(len(dev))), len(dev))
    texts, references = zip(*((summary.text, row.references) for row, summary in chain(*windows)), strict=True)
    rouge_l = build_report(texts, references, unit=settings.metrics.metric_unit).rouge[2]
    logger.info("The starting model scores ROUGE-L %.2f.", rouge_l)
    return rouge_l
