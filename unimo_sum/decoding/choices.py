"""The tokens that may come next for one source's beams, with the vocabulary and the copy head mixed."""

from collections.abc import Sequence

import numpy as np

from unimo_sum.tokenizer.source import Source

MIN_PROB = 1e-27  # Paddle's softmax gives even a banned token e^-64


class Choices:
    """A token outside the source gains nothing by copying, so the vocabulary's best and the source's hold the best."""

    def __init__(self, source: Source, always: Sequence[int], copy_head: bool) -> None:
        tokenizer = source.tokenizer
        self.copy_ids = np.array(source.copy_ids)
        self.ids = np.unique([*always, *(source.copy_ids[1:-1] if copy_head else ())])
        in_vocabulary = self.ids < tokenizer.vocab_size
        self.watched = np.where(in_vocabulary, self.ids, tokenizer.unk_token_id)  # which is banned, so has no chance
        self.always = self.ids.searchsorted(always)
        self.columns = self.ids.searchsorted(self.copy_ids[1:-1])
        # A model's table may have more rows than its tokenizer has tokens; those rows are banned.
        self.is_listed = np.zeros(tokenizer.vocab_size + 1, bool)
        self.is_listed[self.ids[in_vocabulary]] = True

    def mix(
        self, ids: np.ndarray, probs: np.ndarray, watched: np.ndarray, copy_weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A step's outputs for this source to ids and log-probabilities, both [beams, choices]."""
        others = np.where(self.is_listed.take(ids, mode="clip"), 0, probs)
        mixed = np.concatenate([watched[:, : len(self.ids)], others], axis=1, dtype=np.float64)
        if copy_weights is not None:
            mixed *= copy_weights[:, -1:]
            for row, share in zip(mixed, copy_weights[:, 1 : len(self.columns) + 1], strict=True):
                row[: len(self.ids)] += np.bincount(self.columns, share, len(self.ids))
        mixed[:, self.always] = np.maximum(mixed[:, self.always], MIN_PROB)
        scores = np.log(mixed, out=np.full_like(mixed, -np.inf), where=mixed >= MIN_PROB)
        return np.concatenate([np.broadcast_to(self.ids, (len(ids), len(self.ids))), ids], axis=1), scores
