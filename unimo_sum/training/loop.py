"""The training loop."""

import logging
import signal
import time

from unimo_sum.errors import UserError
from unimo_sum.runtime import ranks
from unimo_sum.runtime.progress import show_progress
from unimo_sum.training.checkpoints import Checkpoints
from unimo_sum.training.feed import Feed, StepData
from unimo_sum.training.optimizer import learning_rate
from unimo_sum.training.run_folder import State
from unimo_sum.training.setup import TrainingSettings
from unimo_sum.training.signals import deferred_signals
from unimo_sum.training.start import seed_step
from unimo_sum.training.step import Stepper

logger = logging.getLogger(__name__)
TIMED_SHARE, TIMED_SECONDS = 0.1, 120  # the speed is measured over the lesser of the two


def run_loop(settings: TrainingSettings, state: State, feed: Feed, stepper: Stepper, checkpoints: Checkpoints) -> None:
    run, minutes = settings.run, settings.optimizer.max_minutes
    durations: list[float] = []
    with (
        deferred_signals() as stop,  # outermost, or a repeated signal would cut the closing of the logs short
        checkpoints,
        show_progress("Training", state.total_steps, state.step, lines=False) as progress,
    ):
        checkpoints.evaluate_if_due(stop)
        started = time.monotonic()
        for data in feed.steps(state.epoch, state.step_in_epoch):
            if state.step >= state.total_steps or out_of_patience(state, run.early_stopping_patience):
                break
            seed = seed_step(settings.decoding.seed, state.step)
            rate = learning_rate(settings.optimizer, state.step, state.total_steps)
            outcome = stepper.step(data.batches, [bool(rows) for rows in data.rows], rate, bool(stop), seed)
            if outcome.diverged:
                raise divergence(state, feed, data)
            state.step, state.epoch, state.step_in_epoch = state.step + 1, data.epoch, data.number

            seconds = time.monotonic() - started
            if minutes and not state.timed:
                durations.append(seconds)
                fit_to_time(state, durations, 60 * minutes)
            last = state.step == state.total_steps
            progress.total = state.total_steps
            progress.advance()
            if checkpoints.monitor:
                checkpoints.monitor.stepped(
                    state, outcome.loss, rate, seconds, last or state.step % run.logging_steps == 0
                )

            scheduled = last or state.step % run.save_steps == 0 or (run.save_every_epoch and data.ends_epoch)
            if scheduled or outcome.stop:
                checkpoints.save(evaluate=scheduled)
            if outcome.stop:
                raise KeyboardInterrupt(stop.number or signal.SIGTERM)
            checkpoints.evaluate_if_due(stop)
            started = time.monotonic()
        checkpoints.tune_best(stop)


def out_of_patience(state: State, patience: int | None) -> bool:
    if patience is None or state.evaluations_since_best < patience:
        return False
    logger.info("Stopping early: no new best in %d evaluations since step %d.", patience, state.best_step)
    return True


def fit_to_time(state: State, durations: list[float], seconds: float) -> None:
    """Rank 0 fixes the number of steps. Until then its estimate serves, or warm-up would be the uncut run's."""
    if len(durations) < 2:
        return
    spent, pace = sum(durations), sum(durations[1:]) / len(durations[1:])  # the first step also allocates
    state.uncut_steps = state.uncut_steps or state.total_steps
    total = min(state.uncut_steps, state.step + max(0, int((seconds - spent) / pace)))
    state.total_steps, state.timed = ranks.gather([total, spent >= min(TIMED_SHARE * seconds, TIMED_SECONDS)])[0]
    if state.timed:
        logger.info("Training will take %d steps, to fit --max_minutes.", state.total_steps)


def divergence(state: State, feed: Feed, data: StepData) -> UserError:
    own = [feed.pairs.record(row).number for rows in data.rows for row in rows]
    numbers = sorted(number for part in ranks.gather(own) for number in part)
    return UserError(
        f"The loss or its gradient is not finite at step {state.step + 1}, on rows {', '.join(map(str, numbers))} of "
        "the training file.\nCheck those rows, or lower --learning_rate; under --use_amp, try --amp_dtype bf16."
    )
