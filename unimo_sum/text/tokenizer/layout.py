"""The layout of one example: its ids, types and positions, which tokens predict, and who may see whom."""

from collections.abc import Mapping
from typing import Any

import numpy as np

HIDDEN = -1e4  # added to the attention score of what a token may not see
Features = dict[str, Any]  # under PaddleNLP's names: lists of ints, and a [length, length] attention_mask


def lay_out(
    source: list[int],
    target: list[int],
    continuous: bool = False,
    with_mask: bool = True,
    objective: str = "next_token",
) -> Features:
    """The features of a source and a target, both given with the marks around them. Every token sees the source.

    next_token  `[CLS] source [SEP] [CLS] a b [MASK]`: a target token sees those before it, and predicts the next one.
    mask_slot   `[CLS] source [SEP] a b [MASK] [MASK] [MASK]`: a slot has the position of the token that it predicts
                (a, b, then [SEP]) and sees the tokens before that one. Nothing sees a slot but the slot itself.
    """
    start, labels = len(source), target[1:]
    if objective == "mask_slot":
        written, mask_slots = target[1:-1], target[:1] * max(len(labels), 1)
    else:
        written, mask_slots = target, []
    places = [*range(len(written)), *range(len(mask_slots))]  # within the summary
    length, first_position = start + len(places), start if continuous or mask_slots else 0
    features: Features = {
        "input_ids": source + written + mask_slots,
        "token_type_ids": [0] * start + [1] * len(places),
        "seq_len": length,
        "position_ids": [*range(start), *(first_position + place for place in places)],
    }
    if with_mask:
        visible = np.eye(length, dtype=bool)  # [queries, keys]
        visible[:, :start] = True
        visible[start:, start : start + len(written)] |= np.greater.outer(places, range(len(written)))
        features["attention_mask"] = np.where(visible, np.float32(0), np.float32(HIDDEN))
    first_predicting = length - len(mask_slots) if mask_slots else start
    return features | {"masked_positions": [*range(first_predicting, first_predicting + len(labels))], "labels": labels}


def in_windows(features: Features, lengths: Mapping[int, int]) -> Features:
    """The features of a source that is several `[CLS] … [SEP]` in a row, given each one's number and length.

    A window sees itself, and the summary sees them all. Positions become [2, length]: a token's place in its window,
    and that window's number. The summary counts as window 0, and any positions that it takes follow the longest window.
    """
    sizes = list(lengths.values())
    numbers, start = np.repeat(list(lengths), sizes), sum(sizes)
    summary = np.array(features["position_ids"][start:], np.int64)
    places = [*map(np.arange, sizes), summary - (start - max(sizes) if summary[0] else 0)]
    changed = {"position_ids": np.stack([np.concatenate(places), np.pad(numbers, (0, len(summary)))])}
    if "attention_mask" in features:
        changed["attention_mask"] = features["attention_mask"].copy()
        changed["attention_mask"][:start, :start][numbers[:, None] != numbers] = HIDDEN
    return features | changed


def target_length(title_tokens: int, objective: str) -> int:
    """How many tokens `lay_out` makes of a title."""
    return 2 * title_tokens + 1 if objective == "mask_slot" else title_tokens + 2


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


def laid_out_again(features: Features, with_mask: bool = True) -> Features:
    """All the features, from `input_ids` and `token_type_ids` alone."""
    ids, start = list(features["input_ids"]), list(features["token_type_ids"]).count(0)
    return lay_out(ids[:start], ids[start:], with_mask=with_mask)
