"""One article and its title as token features."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from unimo_sum.batching.cues import copy_features
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import Features, in_windows, lay_out, target_length
from unimo_sum.text.tokenizer.source import Source, read_source
from unimo_sum.text.tokenizer.windows import windows_to_train_on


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
    tasks: Sequence[str] = (),
) -> Features:
    """`gen_encode`'s features of `content` and `title`, with the positions that predict and their labels.

    Without `long_source` it returns what PaddleNLP's example does, and takes a stock tokenizer too. With it, the source
    is fitted by that rule, and "test" mode returns it as `source`, to copy from and to spell by. With a model's
    `tasks`, the marker of the example's `task` follows each `[CLS]` of the source.
    """
    if long_source is None:
        return convert_as_stock(example, tokenizer, max_seq_len, max_target_len, mode)
    title = None if mode == "test" else tokenizer.wordpiece.encode_summary(example["title"], max_target_len - 2)
    taken = 1 if title is None else summary_room(len(title.ids), objective, long_source)
    marker = [tokenizer.vocab[f"<extra_id_{tasks.index(example['task'])}>"]] if tasks else []
    marks = 2 + len(marker)
    source = read_source(example["content"], tokenizer, max_seq_len - taken - marks, long_source)
    windows = dict(enumerate(source.windows))
    if title is not None:
        texts = [source.ids[window.start : window.stop] for window in source.windows]
        windows = {number: windows[number] for number in windows_to_train_on(texts, title.ids)}

    ids, source_places = with_marks(source, windows.values(), marker)
    features = tokenizer.gen_encode(
        ids[1:-1],
        target=None if title is None else title.ids,
        max_seq_len=len(ids) + 2 * max_target_len,  # it has been fitted already
        max_target_len=max_target_len,
        add_start_token_for_decoding=title is None,
        return_attention_mask=title is not None,
        return_labels=title is not None,
        objective=objective,
    ) | {"source_places": source_places}
    lengths = {number: len(window) + marks for number, window in windows.items()}
    if long_source == "windows":
        features = in_windows(features, lengths)
    if title is None:
        return features | {"source": source, "window_lengths": list(lengths.values())}
    if copy_head:
        copy_ids = [ids[0], *(source.copy_ids[place] for window in windows.values() for place in window), ids[-1]]
        # An unknown string cannot be copied from a window that was left out.
        labels = [
            own if own == plain or own in copy_ids else plain
            for own, plain in zip(source.copy_ids_of(example["title"], title), title.ids, strict=True)
        ]
        features |= copy_features(copy_ids, [*labels, features["labels"][-1]], tokenizer.vocab_size)
    return features


def summary_room(title_tokens: int, objective: str, long_source: str) -> int:
    """How much of `max_seq_len` a title takes from its source. Beside a window, slots share their tokens' room."""
    return target_length(title_tokens, "next_token" if long_source == "windows" else objective)


def with_marks(source: Source, windows: Iterable[range], marker: list[int]) -> tuple[list[int], list[int]]:
    """`[CLS] marker window [SEP]` for each, and the places in that of the first mark, the text and the last mark.

    Through those places, the copy head sees one unbroken source.
    """
    ids, places = list[int](), [0]
    for window in windows:
        ids += [source.ids[0], *marker]
        places += range(len(ids), len(ids) + len(window))
        ids += [*source.ids[window.start : window.stop], source.ids[-1]]
    return ids, [*places, len(ids) - 1]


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
