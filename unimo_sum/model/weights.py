"""Files of weights, as NumPy arrays by name."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from unimo_sum.errors import UserError
from unimo_sum.model.pickles import read_pdparams
from unimo_sum.model.pytorch_file import read_pytorch

Weights = dict[str, np.ndarray]
ADAPTER_WEIGHTS = "adapter_model.safetensors"
WEIGHT_FILES = (  # of these patterns, the first that a model has is read
    ADAPTER_WEIGHTS,
    "model.safetensors",
    "model-*-of-*.safetensors",
    "model_state.pdparams",
    "pytorch_model.bin",
    "pytorch_model-*-of-*.bin",
    "*.pdparams",
)
LFS_POINTER = b"version https://git-lfs"


def read_arrays(file: Path, widen: bool = True) -> Weights:
    """The arrays of a .safetensors, .pdparams or PyTorch .bin file. Unwidened, bf16 takes half the memory."""
    from ml_dtypes import bfloat16  # safetensors finds it in NumPy once it is imported

    with file.open("rb") as stream:
        if stream.peek().startswith(LFS_POINTER):
            raise UserError(f"{file} only points to the weights. Fetch them: git lfs pull")
        try:
            if file.suffix == ".safetensors":
                arrays = load_file(file)
            else:
                arrays = read_pytorch(stream) if file.suffix == ".bin" else read_pdparams(stream)
            wide = np.float32 if widen else bfloat16
            return {
                # Paddle, too, keeps the bits of bf16 in uint16.
                str(name): x.view(bfloat16).astype(wide, copy=False) if x.dtype in (bfloat16, np.uint16) else x
                for name, x in arrays.items()
            }
        except Exception as error:  # a damaged pickle can raise any
            cause = " ".join(str(error).split())[:200] or type(error).__name__
            raise UserError(
                f"{file} is cut short or is not a file of weights: {cause}.\nCopy or download it again."
            ) from error


def write_arrays(file: Path, arrays: Weights, metadata: dict[str, str] | None = None) -> None:
    try:
        # PaddleNLP refuses a file that does not name its format.
        save_file({name: np.ascontiguousarray(x) for name, x in arrays.items()}, file, metadata or {"format": "np"})
    except SafetensorError as error:
        raise OSError(f"Could not write {file.name}: {error}") from error
    file.chmod(file.parent.stat().st_mode & 0o666)  # safetensors makes it readable by its owner alone


def is_weights_file(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in WEIGHT_FILES)


def weight_files(names: Collection[str]) -> list[str]:
    """Those of a model's files that its weights are read from: one, or every shard, whether it is there or not."""
    for pattern in WEIGHT_FILES:
        if found := sorted(name for name in names if fnmatchcase(name, pattern)):
            if shard := re.fullmatch(r"(\w+)-\d{5}-of-(\d{5})(\.\w+)", found[0]):
                stem, count, suffix = shard.groups()
                return [f"{stem}-{number:05}-of-{count}{suffix}" for number in range(1, int(count) + 1)]
            return found[:1]
    return []


def read_weights(folder: Path, widen: bool = True) -> Weights:
    present = {file.name for file in folder.iterdir()}
    if not (files := weight_files(present)):
        if any(name.endswith((".ckpt.index", ".h5")) for name in present):
            raise UserError(
                f"{folder} holds TensorFlow's weights, which are not read. Give that model's PyTorch download, "
                "or its name on Hugging Face, such as google-bert/bert-base-chinese."
            )
        raise UserError(f"{folder} has no weights, such as model.safetensors. Copy or download the model again.")
    if missing := [file for file in files if file not in present]:
        raise UserError(f"{folder} lacks {missing[0]}. Copy or download the model again.")
    return {name: array for file in files for name, array in read_arrays(folder / file, widen).items()}


def tensor_of(weights: Weights, name: str, origin: Path) -> np.ndarray:
    if name not in weights:
        raise UserError(f"{origin} lacks the tensor {name}. Give a whole checkpoint, with its language-model head.")
    return weights[name]


def rename(weights: Weights, rules: list[tuple[str, str]]) -> Weights:
    """The same arrays, with each rule's pattern replaced in their names, in the rules' order."""
    for pattern, replacement in rules:
        weights = {re.sub(pattern, replacement, name): array for name, array in weights.items()}
    return weights
