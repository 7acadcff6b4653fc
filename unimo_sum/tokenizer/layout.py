"""The arrays of one UNIMO input: a source that sees all of itself, then a target that sees only backward."""

from typing import Any

import numpy as np

HIDDEN = -1e4  # added to the attention score of what a token may not see


def lay_out(source: list[int], target: list[int], padding: int, pad_id: int, continuous: bool) -> dict[str, Any]:
    """Padding goes on the left. Its types and positions are 0, whatever the pad id is."""
    length = len(source) + len(target)
    positions = range(length) if continuous else [*range(len(source)), *range(len(target))]
    return {
        "input_ids": [pad_id] * padding + source + target,
        "token_type_ids": [0] * (padding + len(source)) + [1] * len(target),
        "seq_len": length,
        "position_ids": [0] * padding + list(positions),
    }


def attention_mask(source_len: int, target_len: int, padding: int) -> np.ndarray:
    target_start = padding + source_len
    mask = np.full((target_start + target_len,) * 2, HIDDEN, dtype="float32")  # [queries, keys]
    mask[padding:, padding:target_start] = 0
    mask[target_start:, target_start:][np.tri(target_len, dtype=bool)] = 0
    return mask


def as_batch_of_one(features: dict[str, Any]) -> dict[str, Any]:
    arrays = {name: np.array([value], dtype="int64") for name, value in features.items() if isinstance(value, list)}
    if "attention_mask" in features:
        arrays["attention_mask"] = features["attention_mask"][None, None]  # [1, 1, length, length]
    return features | arrays
