"""The layout of one example: its ids, types and positions, which tokens predict, and who may see whom."""

from typing import Any

import numpy as np

HIDDEN = -1e4  # added to the attention score of what a token may not see
Features = dict[str, Any]  # under PaddleNLP's names: lists of ints, and a [length, length] attention_mask


def lay_out(source: list[int], target: list[int], continuous: bool = False, with_mask: bool = True) -> Features:
    """The features of `[CLS] source [SEP]` followed by `[CLS] title [MASK]`, both given with their marks.

    Every token sees the source. A target token also sees the target up to itself, and predicts the next one.
    """
    start, length = len(source), len(source) + len(target)
    features: Features = {
        "input_ids": source + target,
        "token_type_ids": [0] * start + [1] * len(target),
        "seq_len": length,
        "position_ids": [*range(length)] if continuous else [*range(start), *range(len(target))],
    }
    if with_mask:
        features["attention_mask"] = mask = np.zeros((length, length), "float32")  # [queries, keys]
        mask[:, start:] = HIDDEN
        mask[start:, start:][np.tri(len(target), dtype=bool)] = 0
    return features | {"masked_positions": [*range(start, length - 1)], "labels": target[1:]}


def pad_left(features: Features, padding: int, pad_id: int) -> Features:
    """The features after so many padding tokens, whose types and positions are 0 whatever the pad id is."""
    fillers = {"input_ids": pad_id, "token_type_ids": 0, "position_ids": 0}
    padded = features | {name: [filler] * padding + features[name] for name, filler in fillers.items()}
    if "attention_mask" in features:
        padded["attention_mask"] = np.pad(features["attention_mask"], (padding, 0), constant_values=HIDDEN)
    return padded | {"masked_positions": [padding + place for place in features["masked_positions"]]}


def as_batch_of_one(features: Features) -> Features:
    arrays = {name: np.array([value], dtype="int64") for name, value in features.items() if isinstance(value, list)}
    if "attention_mask" in features:
        arrays["attention_mask"] = features["attention_mask"][None, None]  # [1, 1, length, length]
    return features | arrays
