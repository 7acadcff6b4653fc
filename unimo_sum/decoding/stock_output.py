"""Text from what stock `generate` returns, where there are ids but no source."""

from itertools import takewhile
from typing import Any

import numpy as np

from unimo_sum.decoding.strategies import Hypothesis, by_score
from unimo_sum.text.tokenizer.spacing import join_words


def post_process_sum(token_ids: Any, tokenizer: Any) -> tuple[Any, list[str]]:
    """The ids before the end mark, and their words without the unknown ones."""
    ids = list(takewhile(lambda token: token != tokenizer.mask_token_id, np.asarray(token_ids).tolist()))
    words = tokenizer.merge_subword(tokenizer.convert_ids_to_tokens(ids))
    return token_ids[: len(ids)], [word for word in words if word != "[UNK]"]


def select_sum(
    ids: Any, scores: Any, tokenizer: Any, max_dec_len: int | None = None, num_return_sequences: int = 1
) -> list[str]:
    """The best of each source's `num_return_sequences` rows, or the first where there are no scores."""
    rows = np.asarray(ids)
    if scores is None:
        scores, max_dec_len = np.zeros(len(rows)), None
    scores = np.asarray(scores).ravel()
    if len(scores) != len(rows) or len(rows) % num_return_sequences:
        raise ValueError(
            f"the length of `ids` is {len(rows)}, but the `num_return_sequences` is {num_return_sequences}"
        )
    candidates = []
    for row, score in zip(rows, scores, strict=True):
        kept, words = post_process_sum(row, tokenizer)
        candidates.append(Hypothesis((), score, max_dec_len is None or len(kept) < max_dec_len, join_words(words)))
    starts = range(0, len(rows), num_return_sequences)
    return [by_score(candidates[start : start + num_return_sequences])[0].text or "" for start in starts]
