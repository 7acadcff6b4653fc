"""A folder into a network, as it is or changed for training, and back."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from unimo_sum.model.families.unimo.config import UnimoConfig, changed_config, write_config
from unimo_sum.model.families.unimo.copy_head import new_copy_head
from unimo_sum.model.families.unimo.importers import TIED_DECODER, WORD_EMBEDDINGS, import_weights
from unimo_sum.model.families.unimo.network import WINDOW_STEPS, Unimo
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.weights import Weights, tensor_of, write_arrays
from unimo_sum.settings import NetworkSettings
from unimo_sum.text.tokenizer import Tokenizer

logger = logging.getLogger(__name__)
POSITIONS = "unimo.embeddings.position_embeddings.weight"
WINDOWS = "window_embedding.weight"
DECODER_BIAS = "lm_head.decoder_bias"


def build_network(config: UnimoConfig, weights: Weights, origin: Path) -> Unimo:
    network = Unimo(config)
    network.take_weights(weights, origin)
    return network


def read_model(folder: ModelFolder) -> tuple[UnimoConfig, Weights]:
    """The folder's weights, and its config as far as they bear it out."""
    config, weights = folder.config, import_weights(folder.path)
    if config.copy_head and not any(name.startswith("copy_head.") for name in weights):
        logger.warning(
            "%s has lost its copy head, as a model does that stock PaddleNLP saves, so it will write worse.\n"
            "Use the checkpoint that it came from, or train it on with --copy_head.",
            folder.path,
        )
        config = replace(config, copy_head=False)
    return replace(config, window_embedding=config.window_embedding and WINDOWS in weights), weights


def load_network(folder: ModelFolder) -> Unimo:
    return build_network(*read_model(folder), folder.path)


def adapt_network(
    folder: ModelFolder, settings: NetworkSettings, vocab_size: int, max_seq_len: int, seed: int, windows: bool = False
) -> Unimo:
    own, weights = read_model(folder)
    config, random = changed_config(own, settings), np.random.default_rng(seed)
    if config.copy_head and not own.copy_head:
        weights |= new_copy_head(config.hidden_size, folder.summarizes, random, config.copies_by_bias)
    if (added := vocab_size - config.vocab_size) > 0:
        config = replace(config, vocab_size=vocab_size)
        words, bias = (tensor_of(weights, name, folder.path) for name in (WORD_EMBEDDINGS, DECODER_BIAS))
        # New tokens start like an average one, and apart enough to be told from each other even if frozen.
        new_words = random.normal(words.mean(0), words.std(0), (added, config.hidden_size))
        weights[WORD_EMBEDDINGS] = np.concatenate([words, new_words], dtype=np.float32)
        weights[DECODER_BIAS] = np.pad(bias, (0, added), "mean")
    if settings.stretch_positions and max_seq_len > config.max_position_embeddings:
        config = replace(config, max_position_embeddings=max_seq_len)
        weights[POSITIONS] = interpolate(tensor_of(weights, POSITIONS, folder.path), max_seq_len)
    if windows and not config.window_embedding:
        config = replace(config, window_embedding=True)
        weights[WINDOWS] = np.zeros((len(WINDOW_STEPS), config.hidden_size))
    network = build_network(config, weights, folder.path)
    if network.window_embedding is not None:  # without windows, it gets no gradient
        network.window_embedding.weight.stop_gradient = not windows
    network.freeze(settings)
    return network


def interpolate(table: np.ndarray, rows: int) -> np.ndarray:
    """Resample a table linearly along its rows, keeping the first and the last."""
    if not table.size:
        return np.zeros((rows, table.shape[1]), table.dtype)
    places = np.linspace(0, len(table) - 1, rows)
    return np.column_stack([np.interp(places, np.arange(len(table)), column) for column in table.T])


def save_network(folder: Path, network: Unimo, tokenizer: Tokenizer) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_config(folder, network.config, tokenizer)
    tokenizer.save_pretrained(folder)
    weights = {name: parameter.numpy() for name, parameter in network.named_parameters()}
    write_arrays(folder / "model.safetensors", weights | {TIED_DECODER: weights[WORD_EMBEDDINGS]})
