"""What the copy head knows about each source token besides its meaning: how it relates to the summary so far."""

from collections.abc import Sequence

import numpy as np

from unimo_sum.tokenizer.layout import HIDDEN

NOTHING = -1  # before the start of a summary
CUES = 4
NEAR = 6  # a headline often skips a few tokens of the sentence that it shortens


def copy_cues(source: np.ndarray, written: np.ndarray) -> np.ndarray:
    """For [source_len] ids and [summaries, steps] ids, padded on the left: [summaries, source_len, CUES]."""
    cues = np.zeros((len(written), len(source), CUES), bool)
    if steps := written.shape[1]:
        same = written[:, -2:, None] == source  # [summaries, last two steps, source_len]
        cues[:, 1:, 0] = same[:, -1, :-1]  # comes after the token just written
        if steps > 1:
            cues[:, 2:, 1] = same[:, -1, 1:-1] & same[:, -2, :-2]  # after the last two
        for distance in range(2, NEAR + 1):
            cues[:, distance:, 2] |= same[:, -1, :-distance]  # a little further on
        is_written = np.zeros((len(written), max(source.max(), written.max()) + 2), bool)  # by id; NOTHING is last
        is_written[np.arange(len(written))[:, None], written] = True
        cues[:, :, 3] = is_written[:, source]
    return cues


def copy_mask(source_lengths: np.ndarray, places: int) -> np.ndarray:
    """[rows, places]: neither [CLS], [SEP] nor what lies past them can be copied."""
    place = np.arange(places)
    return np.where((place > 0) & (place < source_lengths[:, None] - 1), np.float32(0), np.float32(HIDDEN))


def copy_features(source: Sequence[int], labels: Sequence[int], vocab_size: int) -> dict[str, np.ndarray]:
    source_ids, label_ids, steps = np.array(source), np.array(labels), len(labels)
    history = np.concatenate([np.full(steps, NOTHING), label_ids[:-1]])
    matches = label_ids[:, None] == source_ids  # [labels, source_len]
    return {
        "copy_cues": copy_cues(source_ids, np.lib.stride_tricks.sliding_window_view(history, steps)),
        # The last column is the vocabulary, which can write any label but a source's unknown character.
        "copy_answers": np.column_stack([matches, label_ids < vocab_size]),
    }
