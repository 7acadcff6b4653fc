"""One article and its title as token features."""

from collections.abc import Mapping
from typing import Any

from unimo_sum.batching.cues import copy_features
from unimo_sum.settings import LengthSettings
from unimo_sum.tokenizer.source import read_source
from unimo_sum.tokenizer.unimo import Tokenizer

Features = dict[str, Any]


def convert_example(
    example: Mapping[str, Any], tokenizer: Any, max_seq_len: int = 512, max_target_len: int = 128, mode: str = "train"
) -> Features:
    """`gen_encode`'s features of `content` and `title`, with the positions that predict and their labels."""
    # A stock tokenizer asserts that these lengths fit, even those of parts that are not there.
    limits = {"max_seq_len": max_seq_len, "max_title_len": 0}
    if mode == "test":
        features = tokenizer.gen_encode(
            example["content"], max_target_len=0, add_start_token_for_decoding=True, **limits
        )
        return features | ({"title": example["title"]} if example.get("title") else {})
    features = tokenizer.gen_encode(
        example["content"], target=example["title"], max_target_len=max_target_len, return_length=True, **limits
    )
    start = features["token_type_ids"].index(1)
    return features | {
        "masked_positions": list(range(start, features["seq_len"] - 1)),
        "labels": features["input_ids"][start + 1 :],
    }


def training_features(
    example: Mapping[str, str], tokenizer: Tokenizer, lengths: LengthSettings, copy_head: bool
) -> Features:
    """`convert_example`, with the source fitted as prediction fits it, and what a copy head learns from."""
    title_tokens = len(tokenizer.encode(example["title"], lengths.max_target_len - 2).ids)
    source = read_source(example["content"], tokenizer, lengths.max_seq_len - title_tokens - 4, lengths.long_source)
    fitted = {"content": source.text, "title": example["title"]}
    features = convert_example(fitted, tokenizer, lengths.max_seq_len, lengths.max_target_len)
    if copy_head:
        labels = [*source.copy_ids_of(example["title"])[:title_tokens], tokenizer.mask_token_id]
        features |= copy_features(source.copy_ids, labels, tokenizer.vocab_size)
    return features
