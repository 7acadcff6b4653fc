"""One run of training: every check that needs no weights, then the model, then the loop."""

import logging
import sys
from argparse import Namespace
from collections.abc import Collection, Mapping
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.weights import read_arrays
from unimo_sum.runtime import ranks
from unimo_sum.runtime.startup import start_paddle, thread_count
from unimo_sum.tokenizer.unimo import Tokenizer
from unimo_sum.training.data import Survey, load_data, sample_of
from unimo_sum.training.run_folder import OPTIMIZER_FILE, RunFolder, State, read_state
from unimo_sum.training.setup import TrainingSettings, prepare_tokenizer

logger = logging.getLogger(__name__)
OUT_OF_MEMORY = (
    "Out of memory. Halve --batch_size and double --gradient_accumulation_steps, which trains the same.\n"
    "These help too: --recompute, --max_tokens, --use_amp, --freeze_layers, a lower --max_seq_len."
)


def train(given: Mapping[str, Any]) -> None:
    settings = TrainingSettings.of(given)
    name, run_folder = settings.model.model_name_or_path, RunFolder(Path(settings.run.save_dir))
    checkpoint = run_folder.to_resume(settings.run, name)
    if not (settings.data.train_file or settings.data.dataset):
        raise UserError("Give --train_file, or --dataset lcsts_new.")
    pairs, dev = load_data(settings.data, settings.files, settings.run, settings.decoding.seed)
    folder = ModelFolder.open(str(checkpoint or name))
    if folder.is_export:
        raise UserError(f"{name} is an export, which cannot be trained. Give the checkpoint that it came from.")

    sample = sample_of(pairs)
    if checkpoint:
        tokenizer = Tokenizer.from_pretrained(checkpoint)
    else:
        tokenizer = prepare_tokenizer(folder, settings.vocabulary, sample)
    survey = Survey.of(sample, tokenizer, settings.network.copy_head or folder.config.copy_head)
    fitted = (
        survey.limits(folder.config.max_position_embeddings) if settings.data.fit_lengths and not checkpoint else {}
    )
    stored = {name: value for name, value in folder.settings.items() if name != "seed"}
    settings = TrainingSettings.of({**stored, **fitted, **given})
    settings.check(folder, tokenizer)
    state = read_state(checkpoint, settings.identity(pairs, dev)) if checkpoint else None
    survey.warn(settings.lengths, settings.decoding)

    with run_folder.claimed() if ranks.rank() == 0 else nullcontext():
        start_paddle(settings.runtime)
        try:
            fit(settings, folder, tokenizer, pairs, dev, state, given)
        except MemoryError as error:
            raise UserError(OUT_OF_MEMORY) from error
        except RuntimeError as error:
            if "gloo/transport" in str(error):
                raise ConnectionError("Lost another rank. See its log/workerlog.N, then add --resume.") from error
            raise


def fit(
    settings: TrainingSettings,
    folder: ModelFolder,
    tokenizer: Tokenizer,
    pairs: Pairs,
    dev: Pairs | None,
    state: State | None,
    given: Collection[str],
) -> None:
    from unimo_sum.model.loading import adapt_network, freeze
    from unimo_sum.training.checkpoints import Checkpoints
    from unimo_sum.training.feed import Feed
    from unimo_sum.training.loop import run_loop
    from unimo_sum.training.start import print_args, set_seed
    from unimo_sum.training.step import Stepper

    ranks.connect()
    if len(set(ranks.gather(state.step if state else 0))) > 1:
        raise UserError("The ranks see different checkpoints. To resume, every machine needs the same --save_dir.")
    if ranks.rank() == 0:
        with redirect_stdout(sys.stderr):
            print_args(Namespace(**settings.flat()))
    seed, optimization = settings.decoding.seed, settings.optimizer
    set_seed(seed)
    network = adapt_network(folder, settings.network, tokenizer.vocab_size, settings.lengths.max_seq_len, seed)
    freeze(network, settings.network)
    stepper = Stepper(network, optimization, thread_count(settings.runtime))
    feed = Feed(pairs, tokenizer, settings, network.config.copy_head)
    if optimization.use_amp and not stepper.use_amp:
        logger.warning("--use_amp does nothing on a CPU.")
    if state:
        logger.info("Resuming from %s", folder.path)
        stepper.optimizer.restore(read_arrays(folder.path / OPTIMIZER_FILE))
    else:
        steps = optimization.max_steps if optimization.max_steps > 0 else feed.count_steps(optimization.epochs)
        state = State(settings.identity(pairs, dev), steps)
    checkpoints = Checkpoints(settings, network, tokenizer, stepper.optimizer, dev, state, given)
    run_loop(settings, state, feed, stepper, checkpoints)
