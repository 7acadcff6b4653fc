"""The tokens that may come next for one source's beams, with the vocabulary and the copy head combined."""

from collections.abc import Sequence

import numpy as np

from unimo_sum.model.config import ModelConfig
from unimo_sum.tokenizer.source import Source

MIN_PROB = 1e-27  # Paddle's softmax gives even a banned token e^-64


class Choices:
    """A token outside the source gains nothing by copying, so the vocabulary's best and the source's hold the best.

    The tokens in `always` can be chosen however unlikely they are.
    """

    def __init__(self, source: Source, always: Sequence[int], config: ModelConfig) -> None:
        tokenizer, self.as_bias = source.tokenizer, config.copies_by_bias
        self.copy_ids = np.array(source.copy_ids)
        self.ids = np.unique([*always, *(source.copy_ids[1:-1] if config.copy_head else ())])
        self.watched = np.where(self.ids < tokenizer.vocab_size, self.ids, tokenizer.unk_token_id)
        self.always = self.ids.searchsorted(always)
        self.columns = self.ids.searchsorted(self.copy_ids[1:-1])
        # A model's table may have more rows than its tokenizer has tokens; those rows are banned.
        self.is_listed = np.zeros(tokenizer.vocab_size + 1, bool)
        self.is_listed[[*self.watched, tokenizer.unk_token_id]] = True

    def log_probs(
        self, top_ids: np.ndarray, top_probs: np.ndarray, watched: np.ndarray, copy_weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Ids and their log-probabilities, both [beams, choices], from a step's outputs for this source."""
        count = len(self.ids)
        others = np.where(self.is_listed.take(top_ids, mode="clip"), 0, top_probs)
        probs = np.concatenate([watched[:, :count], others], axis=1, dtype=np.float64)
        if copy_weights is not None:
            by_place, for_vocabulary = copy_weights[:, 1 : len(self.columns) + 1], copy_weights[:, -1:]
            copied = np.array([np.bincount(self.columns, weights, count) for weights in by_place], np.float64)
            if self.as_bias:  # a product, so a token that the vocabulary rules out stays out
                copied *= probs[:, :count]
            probs *= for_vocabulary
            probs[:, :count] += copied
            if self.as_bias:
                probs /= for_vocabulary + copied.sum(1, keepdims=True)
        probs[:, self.always] = np.maximum(probs[:, self.always], MIN_PROB)
        ids = np.concatenate([np.broadcast_to(self.ids, (len(top_ids), count)), top_ids], axis=1)
        return ids, np.log(probs, out=np.full_like(probs, -np.inf), where=probs >= MIN_PROB)
