"""The training loop, from the seed to the last checkpoint."""

import logging
import random
import signal
import time
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import paddle

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.loader import create_data_loader
from unimo_sum.batching.sampling import Sampler
from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.extraction.files import write_rankers
from unimo_sum.model.folder import Adapted, write_settings
from unimo_sum.model.weights import read_arrays, write_arrays
from unimo_sum.runtime import ranks
from unimo_sum.runtime.progress import show_progress
from unimo_sum.runtime.startup import thread_count
from unimo_sum.summarizer import Summarizer
from unimo_sum.training.evaluation import DevSummaries, Evaluator
from unimo_sum.training.lengths import row_tokens
from unimo_sum.training.optimizer import learning_rate
from unimo_sum.training.preparation import Prepared
from unimo_sum.training.run_folder import OPTIMIZER_FILE, State
from unimo_sum.training.signals import StopRequest, deferred_signals
from unimo_sum.training.step import Stepper
from unimo_sum.training.time_limit import RecordedLimit, TimeLimit

logger = logging.getLogger(__name__)
StepRows = list[list[int]]  # the rows of each batch of a step


class Trainer:
    def __init__(self, run: Prepared, adapted: Adapted, evaluator: Evaluator) -> None:
        self.run, self.settings, self.state, self.adapted = run, run.settings, run.state, adapted
        self.evaluator, self.checkpoints, self.monitor = evaluator, evaluator.checkpoints, evaluator.checkpoints.monitor
        self.seed, self.threads = run.settings.decoding.seed, thread_count(run.settings.runtime)
        limits = run.settings.optimizer
        set_seed(self.seed)
        self.network = adapted.network(run.settings.lengths.max_seq_len)
        self.stepper = Stepper(self.network, limits, self.threads)
        if limits.use_amp and not self.stepper.precision:
            logger.info("Training in fp32: --use_amp is for a GPU.")
        self.sampler = self.sampler_of(run.pairs)
        if run.checkpoint:
            self.stepper.optimizer.restore(read_arrays(run.checkpoint / OPTIMIZER_FILE))
        else:
            total = limits.max_steps if limits.max_steps > 0 else self.sampler.count_steps(limits.epochs)
            self.state.set_total_steps(total)
        self.time_limit: RecordedLimit | TimeLimit | None = None
        if run.settings.repeat.schedule:
            self.time_limit = RecordedLimit(run.settings.repeat.schedule, self.state)
        elif limits.max_minutes:
            self.time_limit = TimeLimit(limits.max_minutes, self.state)

    def fit(self) -> None:
        """Train until the steps are taken, the patience has run out or a callback has stopped the run."""
        state, when = self.state, self.settings.run
        with (
            deferred_signals() as stop,  # outermost, or a repeated signal would cut the closing of the logs short
            self.checkpoints,
            show_progress("Training", state.total_steps, state.step, lines=False) as progress,
        ):
            if self.run.dev and state.base_summarizes and not state.step:  # so that one evaluation can show overfitting
                state.dev_losses.append((0, self.dev_loss(self.run.dev, stop)))
                logger.info("Before training - dev loss: %.4f", state.dev_losses[0][1])
            self.evaluate_if_due(stop)
            steps = self.remaining_steps()
            while not self.is_over():
                started, (step_rows, batches, ends_epoch) = time.monotonic(), next(steps)
                rate = learning_rate(self.settings.optimizer, state.step, state.total_steps)
                weights, seed = list(map(bool, step_rows)), seed_step(self.seed, state.step)
                outcome = self.stepper.step(batches, weights, rate, bool(stop), seed)
                if outcome.diverged:
                    raise divergence(state, self.run.pairs, step_rows)
                state.step, seconds = state.step + 1, time.monotonic() - started
                if self.time_limit:
                    self.time_limit.stepped(seconds)
                progress.total = state.total_steps
                progress.advance()

                is_last = state.step == state.total_steps
                self.monitor.stepped(outcome.loss, rate, seconds, is_last or state.step % when.logging_steps == 0)
                is_due = state.step % when.save_steps == 0 or (when.save_every_epoch and ends_epoch)
                evaluates = is_due or is_last or self.monitor.stopped
                if evaluates or outcome.stop:
                    self.checkpoints.save(self.write_model, evaluates)
                if outcome.stop:
                    raise KeyboardInterrupt(stop.number or signal.SIGTERM)
                self.evaluate_if_due(stop)

    def is_over(self) -> bool:
        state, patience = self.state, self.settings.run.early_stopping_patience
        if state.step >= state.total_steps or self.monitor.stopped:
            return True
        if patience is None or state.evaluations_since_best < patience:
            return False
        logger.info("Stopping early: no new best in %d evaluations since step %d.", patience, state.best_step)
        return True

    def remaining_steps(self) -> Iterator[tuple[StepRows, list[Batch], bool]]:
        """Each step's rows, its batches, and whether it ends an epoch. The state keeps the place."""
        state = self.state
        for epoch in count(state.epoch):
            done = state.step_in_epoch if epoch == state.epoch else 0
            steps = self.sampler.steps(epoch)
            # A rank whose rows have run out keeps step with a batch that weighs nothing.
            batches = self.batches(self.run.pairs, [rows or [0] for step in steps[done:] for rows in step])
            for number, step_rows in enumerate(steps[done:], done + 1):
                state.epoch, state.step_in_epoch = epoch, number
                yield step_rows, [next(batches) for _ in step_rows], number == len(steps)

    def sampler_of(self, pairs: Pairs) -> Sampler:
        settings, batch_size = self.settings, self.settings.size.batch_size
        budget, longest, format = settings.batching.max_tokens, settings.lengths.max_seq_len, self.adapted.format
        in_parts = format.most_read(longest) > longest and not budget
        # Characters order the rows as well as tokens do, and are counted already.
        lengths = row_tokens(pairs, format, settings.lengths) if budget or in_parts else pairs.char_lengths()
        at_once = batch_size * longest if in_parts else None
        return Sampler(lengths, batch_size, settings.batching, self.seed, ranks.rank(), ranks.world_size(), at_once)

    def batches(self, pairs: Pairs, batch_rows: Sequence[list[int]]) -> Iterator[Batch]:
        if not batch_rows:  # as on a rank that has no share of a small dev file
            return iter(())
        format, lengths, shape = self.adapted.format, self.settings.lengths, self.settings.batching
        _, loader = create_data_loader(pairs, format, lengths, "train", batch_sampler=batch_rows, settings=shape)
        return map(Batch.of, loader)

    def write_model(self, folder: Path) -> None:
        self.adapted.save(folder, self.network)
        write_settings(folder, self.settings.lengths, self.settings.decoding)
        write_rankers(folder, self.run.rankers)
        write_arrays(folder / OPTIMIZER_FILE, self.stepper.optimizer.state())

    def evaluate_if_due(self, stop: StopRequest) -> None:
        """The checkpoint is already on disk, so this can be stopped at once; a resumed run does it again."""
        if self.state.evaluation_due and (dev := self.run.dev):
            self.network.eval()
            format, values = self.adapted.format, self.evaluator.decoding_values
            summarizer = Summarizer.of_network(self.network, format, values, self.threads, self.run.rankers)
            self.evaluator.score(DevSummaries.of(summarizer, dev, stop.obey), self.dev_loss(dev, stop))

    def dev_loss(self, dev: Pairs, stop: StopRequest) -> float:
        """The mean cross entropy of dev's title tokens, without smoothing or dropout."""
        batch_rows = [rows for step in self.sampler_of(dev).steps(0) for rows in step if rows]
        total, tokens = 0.0, 0
        with show_progress("Dev loss", len(batch_rows)) as progress:
            for batch in self.batches(dev, batch_rows):
                stop.obey()
                total += self.stepper.summed_nll(batch)
                tokens += len(batch.labels)
                progress.advance()
        total, tokens = np.sum(ranks.gather([total, tokens]), axis=0)
        return float(total / tokens)


def set_seed(seed: int) -> None:
    """Seed every generator, so that the ranks shuffle alike and drop out differently."""
    random.seed(seed)
    np.random.seed(seed)
    paddle.seed(seed + ranks.rank())


def seed_step(seed: int, step: int) -> int:
    """The seed of a step's dropout. It depends on the step alone, so a resumed run needs no generator's state."""
    own = int(np.random.SeedSequence([seed, step, ranks.rank()]).generate_state(1)[0])
    paddle.seed(own)
    return own


def divergence(state: State, pairs: Pairs, step_rows: StepRows) -> UserError:
    own = [pairs.record(row).number for rows in step_rows for row in rows]
    numbers = sorted(number for part in ranks.gather(own) for number in part)
    return UserError(
        f"The loss or its gradient is not finite at step {state.step + 1}, on rows {', '.join(map(str, numbers))} of "
        "the training file.\nCheck those rows, or lower --learning_rate; under --use_amp, try --amp_dtype bf16."
    )
