"""Weights as NumPy arrays under the names of PaddleNLP's UNIMOLMHeadModel."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from unimo_sum.errors import UserError

Weights = dict[str, np.ndarray]
WORD_EMBEDDINGS = "unimo.embeddings.word_embeddings.weight"
TIED_DECODER = "lm_head.decoder_weight"


class ArrayUnpickler(pickle.Unpickler):
    """Builds arrays and plain containers. A pickle that names anything else is refused before it can call it."""

    def find_class(self, module: str, name: str) -> Any:
        if name == "_reconstruct" and module in ("numpy.core.multiarray", "numpy._core.multiarray"):
            return np.empty(0).__reduce__()[0]
        if f"{module}.{name}" in ("numpy.ndarray", "numpy.dtype", "collections.OrderedDict", "_codecs.encode"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not an array; nothing in it was run")


def read_arrays(file: Path) -> Weights:
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        with file.open("rb") as stream:
            content = ArrayUnpickler(stream, encoding="latin1").load()
        return {name: array for name, array in content.items() if isinstance(array, np.ndarray)}
    except (SafetensorError, pickle.UnpicklingError, EOFError, ValueError, TypeError, AttributeError) as error:
        raise UserError(f"{file} is cut short or is not a file of weights: {error}.") from error


def write_arrays(file: Path, arrays: Weights) -> None:
    try:
        # PaddleNLP refuses a file that does not name its format.
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, file, {"format": "np"})
    except SafetensorError as error:
        raise OSError(f"Could not write {file.name}: {error}") from error
    file.chmod(file.parent.stat().st_mode & 0o666)  # safetensors makes it readable by its owner alone


def weights_file(folder: Path) -> Path:
    for pattern in ("model.safetensors", "model_state.pdparams", "*.pdparams"):
        if found := sorted(folder.glob(pattern)):
            return found[0]
    raise UserError(
        f"{folder} has no model.safetensors or model_state.pdparams. To use a pytorch_model.bin, convert it with "
        "transformers: BertForMaskedLM.from_pretrained(name).save_pretrained(folder)."
    )


def rename(weights: Weights, rules: list[tuple[str, str]]) -> Weights:
    """The same arrays, with each rule's pattern replaced in their names, in the rules' order."""
    for pattern, replacement in rules:
        weights = {re.sub(pattern, replacement, name): array for name, array in weights.items()}
    return weights


def write_weights(folder: Path, weights: Weights) -> None:
    write_arrays(folder / "model.safetensors", weights | {TIED_DECODER: weights[WORD_EMBEDDINGS]})
