"""One article and its title as token features."""

from collections.abc import Mapping
from typing import Any

from unimo_sum.batching.formats.base import Format
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import Features, lay_out


def convert_example(
    example: Mapping[str, Any],
    tokenizer: Tokenizer | Format,
    max_seq_len: int = 512,
    max_target_len: int = 128,
    mode: str = "train",
) -> Features:
    """The features of `content` and `title`, with the positions that predict and their labels.

    With a tokenizer, ours or a stock one, they are those of PaddleNLP's example. With a model's format, they are that
    model's own.
    """
    if isinstance(tokenizer, Format):
        return tokenizer.features(example, max_seq_len, max_target_len, mode)
    # A stock tokenizer asserts that these lengths fit, even those of parts that are not there.
    limits: dict[str, Any] = {"max_seq_len": max_seq_len, "max_title_len": 0}
    if mode == "test":
        features = tokenizer.gen_encode(
            example["content"], max_target_len=0, add_start_token_for_decoding=True, **limits
        )
        return features | ({"title": example["title"]} if example.get("title") else {})
    features = tokenizer.gen_encode(
        example["content"], target=example["title"], max_target_len=max_target_len, return_length=True, **limits
    )
    return features | laid_out_again(features, with_mask=False)


def laid_out_again(features: Features, with_mask: bool = True) -> Features:
    """All the features, from `input_ids` and `token_type_ids` alone."""
    ids, start = list(features["input_ids"]), list(features["token_type_ids"]).count(0)
    return lay_out(ids[:start], ids[start:], with_mask=with_mask)
