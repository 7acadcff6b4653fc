"""A LoRA adapter's folder, as PEFT stores it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json, write_json
from unimo_sum.model.weights import ADAPTER_WEIGHTS, read_arrays, tensor_of, write_arrays

ADAPTER_CONFIG = "adapter_config.json"
PREFIX, FINGERPRINT_KEY = "base_model.model.", "base_fingerprint"
IMPLEMENTED = {  # PEFT's options that change what an adapter computes or holds, and the values that we can run
    "peft_type": ("LORA",),
    "bias": ("none",),
    "init_lora_weights": (True, "gaussian", "eva", "orthogonal"),  # the others alter the base model
    **dict.fromkeys(["use_dora", "use_qalora", "use_bdlora", "lora_bias", "fan_in_fan_out", "modules_to_save"], ()),
    **dict.fromkeys(["rank_pattern", "alpha_pattern", "layer_replication", "target_parameters"], ()),
    **dict.fromkeys(["trainable_token_indices", "alora_invocation_tokens", "arrow_config", "kasa_config"], ()),
}


class Factors(NamedTuple):
    """A dense layer's weight changes by scale * up @ down."""

    down: np.ndarray  # PEFT's A, [rank, inputs]
    up: np.ndarray  # its B, [outputs, rank]


class Adapter(NamedTuple):
    base: str  # a hub's name or a folder
    revision: str
    rank: int
    scale: float

    @classmethod
    def read(cls, folder: Path) -> "Adapter":
        file = folder / ADAPTER_CONFIG
        values = read_json(file)
        for option, allowed in IMPLEMENTED.items():
            if values.get(option) and values[option] not in allowed:
                raise UserError(
                    f"{file} sets {option} to {values[option]}, which is not implemented.\n"
                    "Merge the adapter with PEFT's merge_and_unload, and give the model that it saves."
                )
        base, rank, alpha = values.get("base_model_name_or_path"), values.get("r", 8), values.get("lora_alpha", 8)
        if not (isinstance(base, str) and base and type(rank) is int and rank > 0 and isinstance(alpha, int | float)):
            raise UserError(f"{file} needs a base_model_name_or_path, an r and a lora_alpha. Mend or restore it.")
        return cls(base, values.get("revision") or "", rank, alpha / (rank**0.5 if values.get("use_rslora") else rank))

    def read_factors(self, folder: Path, shapes: dict[str, list[int]], base_fingerprint: str) -> dict[str, Factors]:
        """The factors by their layer's name. `shapes` has the [outputs, inputs] of the base's dense layers."""
        file = folder / ADAPTER_WEIGHTS
        if not file.is_file():
            raise UserError(f"{folder} has no {ADAPTER_WEIGHTS}. Copy or download the adapter again.")
        arrays = read_arrays(file)
        with safe_open(file, "np") as stored:
            trained_on = (stored.metadata() or {}).get(FINGERPRINT_KEY, base_fingerprint)
        if trained_on != base_fingerprint:
            raise UserError(
                f"{folder} was trained on other weights than {self.base} now holds.\n"
                f"Restore them, or name their place as base_model_name_or_path in its {ADAPTER_CONFIG}."
            )
        factors = {}
        for layer, (outputs, inputs) in shapes.items():
            names = factor_names(layer)
            if any(name in arrays for name in names):
                factors[layer] = Factors(*(tensor_of(arrays, name, file) for name in names))
                if (factors[layer].down.shape, factors[layer].up.shape) != ((self.rank, inputs), (outputs, self.rank)):
                    raise UserError(f"{file}: {layer} does not fit {self.base} at rank {self.rank}. Check its base.")
        if unknown := sorted(arrays.keys() - {name for layer in factors for name in factor_names(layer)}):
            raise UserError(
                f"{file} holds {unknown[0]}, and only adapters of the dense layers of {self.base} are implemented.\n"
                "Check its base, or merge it with PEFT's merge_and_unload and give the model that it saves."
            )
        return factors

    def write(self, folder: Path, factors: dict[str, Factors], task_type: str, base_fingerprint: str) -> None:
        values = {"peft_type": "LORA", "task_type": task_type, "base_model_name_or_path": self.base}
        shape = {"r": self.rank, "lora_alpha": self.scale * self.rank, "target_modules": list(factors)}
        write_json(folder / ADAPTER_CONFIG, values | {"revision": self.revision or None} | shape)
        arrays = {name: x for layer, pair in factors.items() for name, x in zip(factor_names(layer), pair, strict=True)}
        # One key alone, since safetensors writes several in an order that changes from run to run.
        write_arrays(folder / ADAPTER_WEIGHTS, arrays, {FINGERPRINT_KEY: base_fingerprint})


def factor_names(layer: str) -> tuple[str, str]:
    return f"{PREFIX}{layer}.lora_A.weight", f"{PREFIX}{layer}.lora_B.weight"


def new_factors(outputs: int, inputs: int, rank: int, random: np.random.Generator) -> Factors:
    """Factors that change nothing yet, drawn as PEFT draws them."""
    return Factors(random.uniform(-1, 1, (rank, inputs)) * inputs**-0.5, np.zeros((outputs, rank)))


def fingerprint(arrays: Iterable[np.ndarray]) -> str:
    """A hash of values from all over each array, which is the same however they were sharded or widened."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.ravel()[:: array.size // 1021 + 1].astype(np.float32).tobytes())
    return digest.hexdigest()
