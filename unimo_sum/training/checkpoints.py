"""Saving a run. Every rank calls these; rank 0 alone writes."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.metrics.report import Report
from unimo_sum.model.folder import write_versioned
from unimo_sum.runtime import ranks
from unimo_sum.training.card import TrainingCard
from unimo_sum.training.monitor import Monitor
from unimo_sum.training.preparation import Prepared
from unimo_sum.training.run_file import write_run_file
from unimo_sum.training.run_folder import BEST, STATE_FILE, RunFolder

logger = logging.getLogger(__name__)


class Checkpoints:
    """As a context, it opens and closes the monitor's logs, once the folder is this run's."""

    def __init__(self, run: Prepared, monitor: Monitor) -> None:
        self.run, self.state, self.monitor = run, run.state, monitor
        self.folder = RunFolder(Path(run.settings.run.save_dir))
        self.card = TrainingCard(run) if ranks.rank() == 0 else None
        self.overwriting = run.settings.run.overwrite and bool(self.folder.contents())  # until the first save

    def __enter__(self) -> "Checkpoints":
        if self.card and not self.overwriting:
            self.take_over()
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.monitor.close()
        if error_type is KeyboardInterrupt:
            logger.info("Stopped at step %d. %s", self.state.step, self.how_to_go_on())
        elif self.card and not error_type:  # the schedule is known in full only now
            for folder in (self.folder.path, *self.folder.path.glob(BEST)):
                self.record_run(folder)

    def take_over(self) -> None:
        self.overwriting = False
        self.record_run(self.folder.path)  # first, as it tells the logs from a user's files of their names
        self.monitor.open()

    def record_run(self, folder: Path) -> None:
        cut_short = self.monitor.stopped and self.state.step < self.state.total_steps
        write_run_file(folder, self.run.settings_to_repeat, self.state, cut_short)

    def how_to_go_on(self) -> str:
        if self.overwriting:
            return "The earlier run is as it was; repeat the command to start again."
        if self.run.settings.run.overwrite:
            return "Put --resume in place of --overwrite to go on."
        return "Add --resume to the same command to go on."

    def save(self, write_model: Callable[[Path], None], evaluate: bool) -> None:
        state = self.state
        state.evaluation_due = evaluate and self.run.dev is not None
        if not self.card:
            return
        path = self.folder.checkpoint(state.step)
        try:
            with self.folder.saving(state.step, self.overwriting) as scratch:
                scratch.mkdir(exist_ok=True)
                write_model(scratch)
                self.run.learnt.write(scratch)
                self.record_run(scratch)
                write_versioned(scratch / STATE_FILE, asdict(state))
                self.card.write(scratch, state.step, None)
        except OSError as error:
            cause = error.strerror or error
            raise UserError(f"Could not save {path}: {cause}.\nMake room there. {self.how_to_go_on()}") from error
        if self.overwriting:
            self.take_over()
        else:
            self.record_run(self.folder.path)
        if not state.evaluation_due:
            logger.info("Saved %s", path)
            self.monitor.draw()
        self.folder.prune(self.run.settings.run.save_total_limit, state.best_step)

    def add_scores(self, report: Report) -> None:
        """Store the evaluation of the newest checkpoint in it, and keep it as the best if it is."""
        state, path = self.state, self.folder.checkpoint(self.state.step)
        if self.card:
            self.card.write(path, state.step, report)
            if state.best_step == state.step:
                self.folder.keep_as_best(state.step)
            write_versioned(path / STATE_FILE, asdict(state))
            self.folder.prune(self.run.settings.run.save_total_limit, state.best_step)
            self.monitor.draw()
