"""Files of weights, as NumPy arrays by name."""

import re
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from unimo_sum.errors import UserError
from unimo_sum.model.pickles import read_pdparams
from unimo_sum.model.pytorch_file import read_pytorch

Weights = dict[str, np.ndarray]
WORD_EMBEDDINGS = "unimo.embeddings.word_embeddings.weight"
TIED_DECODER = "lm_head.decoder_weight"
WEIGHT_FILES = ("model.safetensors", "model_state.pdparams", "pytorch_model.bin")  # the first that a model has is read
LFS_POINTER = b"version https://git-lfs"


def read_arrays(file: Path) -> Weights:
    """The arrays of a .safetensors, .pdparams or PyTorch .bin file, with bf16 widened to fp32."""
    from ml_dtypes import bfloat16  # safetensors finds it in NumPy once it is imported

    with file.open("rb") as stream:
        if stream.peek().startswith(LFS_POINTER):
            raise UserError(f"{file} only points to the weights. Fetch them: git lfs pull")
        try:
            if file.suffix == ".safetensors":
                arrays = load_file(file)
            else:
                arrays = read_pytorch(stream) if file.suffix == ".bin" else read_pdparams(stream)
            return {
                # Paddle, too, keeps the bits of bf16 in uint16.
                str(name): array.view(bfloat16).astype(np.float32) if array.dtype in (bfloat16, np.uint16) else array
                for name, array in arrays.items()
            }
        except Exception as error:  # a damaged pickle can raise any
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise UserError(
                f"{file} is cut short or is not a file of weights: {cause}.\nCopy or download it again."
            ) from error


def write_arrays(file: Path, arrays: Weights) -> None:
    try:
        # PaddleNLP refuses a file that does not name its format.
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, file, {"format": "np"})
    except SafetensorError as error:
        raise OSError(f"Could not write {file.name}: {error}") from error
    file.chmod(file.parent.stat().st_mode & 0o666)  # safetensors makes it readable by its owner alone


def weights_file(folder: Path) -> Path:
    for pattern in (*WEIGHT_FILES, "*.pdparams"):
        if found := sorted(folder.glob(pattern)):
            return found[0]
    raise UserError(f"{folder} has no weights: none of {', '.join(WEIGHT_FILES)}. Copy or download the model again.")


def rename(weights: Weights, rules: list[tuple[str, str]]) -> Weights:
    """The same arrays, with each rule's pattern replaced in their names, in the rules' order."""
    for pattern, replacement in rules:
        weights = {re.sub(pattern, replacement, name): array for name, array in weights.items()}
    return weights


def write_weights(folder: Path, weights: Weights) -> None:
    write_arrays(folder / "model.safetensors", weights | {TIED_DECODER: weights[WORD_EMBEDDINGS]})
