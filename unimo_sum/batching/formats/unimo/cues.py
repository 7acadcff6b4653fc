"""What the copy head knows about each source token besides its meaning: how it relates to the summary so far."""

from collections.abc import Sequence

import numpy as np

from unimo_sum.batching.formats.base import NOTHING
from unimo_sum.text.tokenizer.layout import HIDDEN

CUES = 4
NEAR = 6  # a headline often skips a few tokens of the sentence that it shortens


def copy_cues(sources: np.ndarray, written: np.ndarray) -> np.ndarray:
    """[sources, summaries, places, CUES], for [sources, places] ids and [sources, summaries, steps] ids.

    The summaries are padded on the left with NOTHING, to two steps or more, and the sources on the right with NO_PLACE.
    """
    cues = np.zeros((CUES, *written.shape[:2], sources.shape[1]), bool)
    last, before_last = (written[:, :, step, None] == sources[:, None] for step in (-1, -2))
    cues[0, ..., 1:] = last[..., :-1]  # comes after the token just written
    cues[1, ..., 2:] = last[..., 1:-1] & before_last[..., :-2]  # after the last two
    for distance in range(2, NEAR + 1):
        cues[2, ..., distance:] |= last[..., :-distance]  # a little further on
    is_written = np.zeros((written.shape[1], max(sources.max(), written.max()) + 3), bool)  # by id; paddings last
    summaries = np.arange(written.shape[1])[:, None]
    for own, source, tokens in zip(cues[3], sources, written, strict=True):
        is_written[summaries, tokens] = True
        own[:] = is_written.take(source, axis=1)
        is_written[summaries, tokens] = False
    return np.stack(list(cues), axis=-1)


def copy_mask(source_lengths: np.ndarray, places: int) -> np.ndarray:
    """[rows, places]: neither [CLS], [SEP] nor what lies past them can be copied."""
    place = np.arange(places)
    return np.where((place > 0) & (place < source_lengths[:, None] - 1), np.float32(0), np.float32(HIDDEN))


def copy_features(source: Sequence[int], labels: Sequence[int], vocab_size: int) -> dict[str, np.ndarray]:
    source_ids, label_ids, steps = np.array(source), np.array(labels), len(labels)
    history = np.concatenate([np.full(steps + 1, NOTHING), label_ids[:-1]])
    matches = label_ids[:, None] == source_ids  # [labels, source_len]
    return {
        "copy_cues": copy_cues(source_ids[None], np.lib.stride_tricks.sliding_window_view(history, steps + 1)[None])[0],
        # The last column is the vocabulary, which can write any label but a source's unknown character.
        "copy_answers": np.column_stack([matches, label_ids < vocab_size]),
    }
