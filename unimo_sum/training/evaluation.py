"""Scoring a run's checkpoints on the dev rows, and choosing the model to use."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.metrics.report import Comparison, Report, build_report, compare_systems
from unimo_sum.model.folder import ModelFolder
from unimo_sum.prediction.output import deliver
from unimo_sum.prediction.streaming import Result, summarize_chunks
from unimo_sum.prediction.tuning import tune
from unimo_sum.runtime import ranks
from unimo_sum.runtime.log import muted
from unimo_sum.settings import DecodingSettings, names
from unimo_sum.summarizer import Summarizer
from unimo_sum.training.checkpoints import Checkpoints
from unimo_sum.training.learnt import unlearnt_rows
from unimo_sum.training.preparation import Prepared
from unimo_sum.training.run_folder import BEST
from unimo_sum.writer import Plan

logger = logging.getLogger(__name__)
FEWEST_SOURCES = 16  # decoding needs little memory beside training's, and small batches are slow


@dataclass(frozen=True)
class DevSummaries:
    results: list[Result]
    plan: Plan

    @classmethod
    def of(cls, summarizer: Summarizer, dev: Pairs, on_summary: Callable[[], object] = lambda: None) -> "DevSummaries":
        """Every rank writes a share, and gets them all."""
        chunks = summarize_chunks(summarizer, map(dev.record, range(len(dev))), len(dev), on_summary)
        return cls(list(chain.from_iterable(chunks)), summarizer.plan())

    @property
    def texts(self) -> list[str]:
        return [summary.text for _, summary in self.results]

    def report(self, unit: str | None) -> Report:
        records, summaries = zip(*self.results, strict=True)
        return build_report(
            self.texts,
            [record.references for record in records],
            sources=[record.source for record in records],
            finished=[summary.finished for summary in summaries],
            unit=unit,
        )


@dataclass(frozen=True)
class Choice:
    model: str  # the one to use, which may be the starting model
    report: Report | None = None  # its scores, on rank 0
    comparison: Comparison | None = None  # of the new model with the starting one, on rows that neither has learnt

    @property
    def keeps_the_start(self) -> bool:
        return self.comparison is not None and self.comparison.outcome == "worse"


class Evaluator:
    def __init__(self, run: Prepared, checkpoints: Checkpoints) -> None:
        self.run, self.state, self.checkpoints = run, run.state, checkpoints
        self.output, self.unit = run.settings.output.output_path, run.settings.metrics.metric_unit
        self.batch_size = max(FEWEST_SOURCES, run.settings.size.batch_size)
        self.best: DevSummaries | None = None  # unknown if a resumed run found its best before it was stopped

    @property
    def decoding_values(self) -> dict[str, Any]:
        return self.run.settings.flat() | {"batch_size": self.batch_size}

    def score(self, written: DevSummaries, dev_loss: float | None) -> None:
        """Record what the newest checkpoint wrote."""
        state, report = self.state, written.report(self.unit)
        scores = report.rouge._asdict()
        state.scores.append((state.step, report.rouge.rouge_l))
        if dev_loss is not None:
            state.dev_losses.append((state.step, dev_loss))
            scores = {"dev_loss": dev_loss} | scores
        state.evaluation_due = False
        self.checkpoints.monitor.evaluated(scores, written.texts)
        self.checkpoints.add_scores(report)
        if state.best_step == state.step:
            self.best = written
            with muted("unimo_sum.prediction"):  # the model that is chosen in the end gets the warnings
                if ranks.rank() == 0:
                    self.write(written)

    def write(self, written: DevSummaries) -> Report | None:
        report = deliver(written.results, self.output, written.plan, self.unit)
        self.checkpoints.folder.note_output(self.output)
        return report

    def choose(self) -> Choice:
        """The best checkpoint with its decoding tuned, or the starting model if that is clearly better."""
        state, dev, folder = self.state, self.run.dev, self.checkpoints.folder
        if not (dev and state.scores) or self.checkpoints.monitor.failed:
            return Choice(str(folder.checkpoint(state.step)))
        start = self.summarize_with_start(dev) if state.base_summarizes else None
        # Rank 0 goes on alone: other machines may not have its `save_dir`.
        choice = self.against(start, self.finish_best(dev), dev) if ranks.rank() == 0 else Choice("")
        return Choice(ranks.of_first(choice.model), choice.report, choice.comparison)

    def summarize_with_start(self, dev: Pairs) -> DevSummaries | None:
        """What the starting model writes with its own decoding settings, but for those that the user gave."""
        settings = self.run.settings
        given = {name: getattr(settings.decoding, name) for name in names(DecodingSettings) if name in self.run.given}
        given.pop("extractive", None)  # it may have no ranker
        if settings.network.stretch_positions:
            given.pop("max_dec_len", None)
        summarizer = None
        try:
            folder = ModelFolder.open(self.state.base_model)
            given |= {"task": settings.task if settings.task in folder.config.tasks else ""}
            if folder.fingerprint() == self.state.base_checksum:
                summarizer = Summarizer.open(folder, settings.runtime, given | {"batch_size": self.batch_size})
        except UserError as error:  # it may be long gone when a run is resumed
            logger.warning("The starting model could not be run: %s", error)
        if not all(ranks.gather(summarizer is not None)) or summarizer is None:
            return None
        logger.info("Scoring the starting model on the same %d rows.", len(dev))
        return DevSummaries.of(summarizer, dev)

    def finish_best(self, dev: Pairs) -> DevSummaries:
        """The summaries of `model_best`, after tuning those of its decoding settings that nobody chose."""
        run, checkpoints = self.run, self.checkpoints
        tunes = run.settings.run.tune_decoding and run.adapted is not None and not checkpoints.monitor.stopped
        if self.best and not tunes:
            return self.best
        folder = ModelFolder.open(str(checkpoints.folder.path / BEST))
        records = list(map(dev.record, range(len(dev))))
        if not tunes:
            summarizer = Summarizer.open(folder, run.settings.runtime, self.decoding_values)
            summaries = summarizer.run([record.source for record in records], summarizer.plan())
            return DevSummaries(list(zip(records, summaries, strict=True)), summarizer.plan())
        logger.info("Tuning the decoding settings of %s on %d rows.", folder.path, len(records))
        _, best = tune(folder, records, self.decoding_values, run.chosen)
        tuned = DevSummaries(list(zip(records, best.summaries, strict=True)), best.plan)
        if checkpoints.card:
            checkpoints.card.write(folder.path, self.state.best_step or 0, tuned.report(self.unit), best.plan.decoding)
        return tuned

    def against(self, start: DevSummaries | None, new: DevSummaries, dev: Pairs) -> Choice:
        comparison = None
        if start and (rows := unlearnt_rows(dev, self.run.learnt.earlier).tolist()):
            ours, theirs = ([texts[row] for row in rows] for texts in (new.texts, start.texts))
            comparison = compare_systems(ours, theirs, [dev.record(row).references for row in rows], self.unit)
        model, written = str(self.checkpoints.folder.path / BEST), new
        if start and comparison and comparison.outcome == "worse":
            model, written = self.state.base_model, start
        return Choice(model, self.write(written), comparison)
