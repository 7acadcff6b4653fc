"""The training loop, from the seed to the last checkpoint."""

import logging
import random
import signal
import sys
import time
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import paddle

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.loader import create_data_loader
from unimo_sum.batching.sampling import Sampler
from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.metrics.report import Report
from unimo_sum.model.families.unimo.loading import adapt_network
from unimo_sum.model.weights import read_arrays
from unimo_sum.runtime import ranks
from unimo_sum.runtime.progress import show_progress
from unimo_sum.runtime.startup import thread_count
from unimo_sum.training.checkpoints import Checkpoints, score_start
from unimo_sum.training.dataset import row_lengths
from unimo_sum.training.optimizer import learning_rate
from unimo_sum.training.preparation import Prepared
from unimo_sum.training.run_folder import OPTIMIZER_FILE, State
from unimo_sum.training.signals import deferred_signals
from unimo_sum.training.step import Stepper
from unimo_sum.training.time_limit import TimeLimit

logger = logging.getLogger(__name__)


def fit(prepared: Prepared) -> tuple[Path, Report | None, State]:
    """Train the model, or go on from its state. Returns the best model, its report and the last state."""
    settings, folder, tokenizer, fixed = prepared.settings, prepared.folder, prepared.tokenizer, prepared.fixed
    pairs, dev, state = prepared.pairs, prepared.dev, prepared.state
    run, optimization, seed = settings.run, settings.optimizer, settings.decoding.seed
    args = Namespace(**settings.flat())
    ranks.connect()
    if len(set(ranks.gather(state.step if state else 0))) > 1:
        raise UserError("The ranks see different checkpoints. To resume, every machine needs the same --save_dir.")
    if ranks.rank() == 0:
        with redirect_stdout(sys.stderr):
            print_args(args)
    start_rouge_l = score_start(folder, dev, settings, fixed) if dev and folder.summarizes and not state else None
    set_seed(seed)

    windows = args.long_source == "windows"
    network = adapt_network(folder, settings.network, tokenizer.vocab_size, args.max_seq_len, seed, windows)
    stepper = Stepper(network, optimization, thread_count(settings.runtime))
    if optimization.use_amp and not stepper.precision:
        logger.info("Training in fp32: on a CPU, --use_amp needs --amp_dtype bf16 and AVX-512 BF16.")
    lengths = row_lengths(pairs, tokenizer, settings, network.config.objective)
    at_once = args.batch_size * args.max_seq_len if windows and not args.max_tokens else None
    sampler = Sampler(lengths, args.batch_size, settings.batching, seed, ranks.rank(), ranks.world_size(), at_once)
    if state:
        logger.info("Resuming from %s", folder.path)
        stepper.optimizer.restore(read_arrays(folder.path / OPTIMIZER_FILE))
    else:
        total_steps = args.max_steps if args.max_steps > 0 else sampler.count_steps(args.epochs)
        state = State(settings.identity(pairs, dev), total_steps * prepared.trains_network, start_rouge_l=start_rouge_l)
        name = settings.model.model_name_or_path
        state.base_model = Path(name).resolve().name if Path(name).is_dir() else name

    time_limit = TimeLimit(optimization.max_minutes, state) if optimization.max_minutes else None
    with (
        deferred_signals() as stop,  # outermost, or a repeated signal would cut the closing of the logs short
        Checkpoints(prepared, network, stepper.optimizer, state) as checkpoints,
        show_progress("Training", state.total_steps, state.step, lines=False) as progress,
    ):
        if not (state.total_steps or prepared.state):
            checkpoints.save(evaluate=True)
        checkpoints.evaluate_if_due(stop)
        epoch, steps_done = state.epoch, state.step_in_epoch
        while True:
            steps = sampler.steps(epoch)
            # A rank whose rows have run out keeps step with a batch that weighs nothing.
            batch_rows = [rows or [0] for step in steps[steps_done:] for rows in step]
            _, loader = create_data_loader(
                pairs, tokenizer, args, "train", batch_sampler=batch_rows, settings=settings.batching,
                long_source=args.long_source, objective=network.config.objective, copy_head=network.config.copy_head,
                tasks=network.config.tasks,
            )  # fmt: skip
            batches = (Batch.of(arrays) for arrays in loader)

            for number, step_rows in enumerate(steps[steps_done:], steps_done + 1):
                if state.step >= state.total_steps or out_of_patience(state, run.early_stopping_patience):
                    return *checkpoints.finish(fixed, stop), state
                started, step_seed = time.monotonic(), seed_step(seed, state.step)
                rate, weights = learning_rate(optimization, state.step, state.total_steps), list(map(bool, step_rows))
                outcome = stepper.step([next(batches) for _ in step_rows], weights, rate, bool(stop), step_seed)
                if outcome.diverged:
                    raise divergence(state, pairs, step_rows)
                state.step, state.epoch, state.step_in_epoch = state.step + 1, epoch, number

                seconds = time.monotonic() - started
                if time_limit:
                    time_limit.stepped(seconds)
                last, progress.total = state.step == state.total_steps, state.total_steps
                progress.advance()
                if monitor := checkpoints.monitor:
                    monitor.stepped(state, outcome.loss, rate, seconds, last or state.step % run.logging_steps == 0)

                scheduled = last or state.step % run.save_steps == 0 or (run.save_every_epoch and number == len(steps))
                if scheduled or outcome.stop:
                    checkpoints.save(evaluate=scheduled)
                if outcome.stop:
                    raise KeyboardInterrupt(stop.number or signal.SIGTERM)
                checkpoints.evaluate_if_due(stop)
            epoch, steps_done = epoch + 1, 0


def print_args(args: Namespace) -> None:
    lines = [f"{name}: {value}" for name, value in sorted(vars(args).items())]
    print("-" * 11 + "  Configuration Arguments " + "-" * 11, *lines, "-" * 48, sep="\n")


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


def out_of_patience(state: State, patience: int | None) -> bool:
    if patience is None or state.evaluations_since_best < patience:
        return False
    logger.info("Stopping early: no new best in %d evaluations since step %d.", patience, state.best_step)
    return True


def divergence(state: State, pairs: Pairs, step_rows: list[list[int]]) -> UserError:
    own = [pairs.record(row).number for rows in step_rows for row in rows]
    numbers = sorted(number for part in ranks.gather(own) for number in part)
    return UserError(
        f"The loss or its gradient is not finite at step {state.step + 1}, on rows {', '.join(map(str, numbers))} of "
        "the training file.\nCheck those rows, or lower --learning_rate; under --use_amp, try --amp_dtype bf16."
    )
