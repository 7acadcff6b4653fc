"""One article and its title as token features."""

from collections.abc import Mapping
from typing import Any

from unimo_sum.batching.cues import copy_features
from unimo_sum.tokenizer.layout import Features, lay_out, target_length
from unimo_sum.tokenizer.source import read_source
from unimo_sum.tokenizer.unimo import Tokenizer


def convert_example(
    example: Mapping[str, Any],
    tokenizer: Tokenizer,
    max_seq_len: int = 512,
    max_target_len: int = 128,
    mode: str = "train",
    *,
    long_source: str | None = None,
    objective: str = "next_token",
    copy_head: bool = False,
) -> Features:
    """`gen_encode`'s features of `content` and `title`, with the positions that predict and their labels.

    Without `long_source` it returns what PaddleNLP's example does, and takes a stock tokenizer too. With it, the source
    is fitted by that rule, and "test" mode returns it as `source`, to copy from and to spell by.
    """
    if long_source is None:
        return convert_as_stock(example, tokenizer, max_seq_len, max_target_len, mode)
    if mode == "test":
        source = read_source(example["content"], tokenizer, max_seq_len - 3, long_source)  # 3 marks
        starting: dict[str, Any] = {
            "add_start_token_for_decoding": True,
            "return_attention_mask": False,
            "objective": objective,
        }
        return tokenizer.gen_encode(source.ids[1:-1], max_seq_len=max_seq_len, **starting) | {"source": source}
    title = tokenizer.encode(example["title"], max_target_len - 2)
    room = max_seq_len - target_length(len(title.ids), objective) - 2
    source = read_source(example["content"], tokenizer, room, long_source)
    features = tokenizer.gen_encode(
        source.ids[1:-1],
        None,
        title.ids,
        max_seq_len,
        max_target_len=max_target_len,
        return_labels=True,
        objective=objective,
    )
    if copy_head:
        labels = [*source.copy_ids_of(example["title"], title), features["labels"][-1]]
        features |= copy_features(source.copy_ids, labels, tokenizer.vocab_size)
    return features


def convert_as_stock(
    example: Mapping[str, Any], tokenizer: Tokenizer, max_seq_len: int, max_target_len: int, mode: str
) -> Features:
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
