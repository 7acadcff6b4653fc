"""The tokens that may come next for each beam of a batch, with the vocabulary and the copy head combined."""

from collections.abc import Sequence

import numpy as np

from unimo_sum.batching.cues import NO_PLACE
from unimo_sum.batching.indices import stacked
from unimo_sum.decoding.backend import Predictions
from unimo_sum.text.tokenizer.source import Source

MIN_PROB = 1e-27  # Paddle's softmax gives even a banned token e^-64


class Listed:
    """The tokens that one source's beams may always choose, besides the vocabulary's likeliest.

    A token outside the source gains nothing by copying, so the vocabulary's best and the source's hold the best.
    Those in `always` can be chosen however unlikely they are.
    """

    def __init__(self, source: Source, always: Sequence[int], can_copy: bool) -> None:
        self.tokenizer, self.copy_ids = source.tokenizer, np.array(source.copy_ids)
        self.ids = np.unique([*always, *(source.copy_ids[1:-1] if can_copy else ())])
        self.columns = self.ids.searchsorted(self.copy_ids[1:-1])
        self.floors = np.zeros(len(self.ids))
        self.floors[self.ids.searchsorted(always)] = MIN_PROB


class Choices:
    """For all of a batch's sources at once, since a GPU waits for this. Their lists are padded with NO_PLACE."""

    def __init__(self, lists: Sequence[Listed], vocab_size: int, as_bias: bool) -> None:
        self.as_bias, tokenizer = as_bias, lists[0].tokenizer
        self.ids = stacked([each.ids for each in lists], NO_PLACE)
        self.copy_ids = stacked([each.copy_ids for each in lists], NO_PLACE)
        self.floors = stacked([each.floors for each in lists], 0)
        self.columns = stacked([each.columns for each in lists], self.ids.shape[1])  # padding copies to no token
        self.unk, self.size = tokenizer.unk_token_id, tokenizer.vocab_size
        self.watched = np.where((self.ids >= 0) & (self.ids < self.size), self.ids, self.unk)
        # A model's table may have more rows than its tokenizer has tokens; those rows are banned.
        self.is_listed = np.zeros((len(lists), vocab_size), bool)
        self.is_listed[np.arange(len(lists))[:, None], self.watched] = self.is_listed[:, self.unk] = True

    def log_probs(self, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        """Ids and their log-probabilities, both [sources, beams, choices]."""
        sources, count = self.ids.shape
        top_ids, top_probs, watched = (
            each.reshape(sources, -1, each.shape[1])
            for each in (predictions.ids, predictions.probs, predictions.watched)
        )
        others = np.where(self.is_listed[np.arange(sources)[:, None, None], top_ids], 0, top_probs)
        probs = np.concatenate([watched * (self.ids != NO_PLACE)[:, None], others], axis=2, dtype=np.float64)
        listed = probs[..., :count]
        if predictions.copy_weights is not None:
            weights = predictions.copy_weights.reshape(*watched.shape[:2], -1)
            copied, for_vocabulary = self.copied(weights), weights[..., -1:]
            if self.as_bias:  # a product, so a token that the vocabulary rules out stays out
                copied *= listed
            probs *= for_vocabulary
            listed += copied
            if self.as_bias:
                probs /= for_vocabulary + copied.sum(2, keepdims=True)
        np.maximum(listed, self.floors[:, None], out=listed)
        ids = np.concatenate([np.broadcast_to(self.ids[:, None], listed.shape), top_ids], axis=2)
        log_probs = np.log(np.maximum(probs, MIN_PROB))
        np.putmask(log_probs, ~(probs >= MIN_PROB), -np.inf)
        return ids, log_probs

    def copied(self, weights: np.ndarray) -> np.ndarray:
        """The copy head's weights, summed over the places of each listed token."""
        (sources, beams, _), width = weights.shape, self.ids.shape[1] + 1
        cells = np.arange(sources * beams).reshape(sources, beams, 1) * width + self.columns[:, None]
        sums = np.bincount(cells.ravel(), weights[..., 1 : cells.shape[2] + 1].ravel(), sources * beams * width)
        return sums.astype(np.float64, copy=False).reshape(sources, beams, width)[..., :-1]
